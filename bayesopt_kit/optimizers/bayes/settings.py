"""BayesOpt's options, checked without loading torch."""

from dataclasses import asdict, dataclass
from typing import Any

from bayesopt_kit.acquisition.ucb import UCB
from bayesopt_kit.checks import as_finite, check_option
from bayesopt_kit.errors import InvalidInput

ACQUISITIONS = ("auto", "ei", "ucb", "thompson")
KERNELS = ("auto", "matern52", "matern32", "matern12", "rbf", "linear", "select")
INFERENCES = ("auto", "mle", "map", "average")
NOISES = ("auto", "learn")


@dataclass
class Settings:
    acquisition: Any = "auto"
    kernel: Any = "auto"
    inference: str = "auto"
    noise: str | float = "auto"
    sparse: str | bool = "auto"

    def __post_init__(self) -> None:
        if self.acquisition is UCB:
            self.acquisition = UCB()
        elif isinstance(self.acquisition, dict):  # As stored.
            self.acquisition = UCB(**self.acquisition)
        elif not (isinstance(self.acquisition, UCB) or callable(self.acquisition)):
            check_option(self.acquisition, "acquisition", ACQUISITIONS)
        if not callable(self.kernel):
            check_option(self.kernel, "kernel", KERNELS)
        check_option(self.inference, "inference", INFERENCES)
        if isinstance(self.noise, str | bool):
            check_option(self.noise, "noise, unless a standard deviation,", NOISES)
        else:
            self.noise = as_finite(self.noise, "noise", minimum=0)
        if self.sparse not in ("auto", True, False):
            raise InvalidInput(f"sparse must be 'auto', True or False; got {self.sparse!r}")

    @property
    def noisy(self) -> bool:
        """Whether the user expects noise, so that a point is worth asking again."""
        return self.noise not in ("auto", 0)

    def policy(self, proposals: int, objectives: int) -> tuple[Any, str]:
        """The next proposal's acquisition, with `"auto"` and `"ucb"` spelled out, and its name."""
        if objectives > 1:
            return "ei", "ehvi"
        acquisition = UCB() if self.acquisition == "ucb" else self.acquisition
        if acquisition == "auto":
            # Under heavy noise, the two in turn do better than EI alone.
            acquisition = "thompson" if self.noise == "learn" and proposals % 2 else "ei"
        if isinstance(acquisition, str):
            return acquisition, acquisition
        return acquisition, "ucb" if isinstance(acquisition, UCB) else "custom"

    def check_for_several_objectives(self) -> None:
        if (
            self.acquisition not in ("auto", "ei")
            or self.inference == "average"
            or (self.noisy and self.noise != "learn")
        ):
            raise InvalidInput(
                "several objectives need the default acquisition, a point estimate as inference, "
                "and noise 'auto', 'learn' or 0"
            )

    def describe(self) -> dict[str, Any]:
        return {name: _plain(value) for name, value in vars(self).items()}


def _plain(option: Any) -> Any:
    if isinstance(option, UCB) and not callable(option.alpha):
        return asdict(option)
    if isinstance(option, UCB) or callable(option):
        return {"unstored": getattr(option, "__name__", type(option).__name__)}
    return option
