"""GP-UCB's settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from bayesopt_kit.checks import as_finite, check_option

# Chosen by measurement: the constants in the proofs explore far too much.
SCHEDULES = {"cumulative": 1.5, "simple": 2.0}


@dataclass(frozen=True)
class UCB:
    """Maximise `mean + alpha * std`.

    Args:
        alpha: A number, or a function of the trial's number t, counted from 1.
        regret: Without `alpha`, which regret the schedule `c * sqrt(log t)` is to keep low:
            `"simple"` (only the final answer counts) or `"cumulative"` (every trial does).
    """

    alpha: float | Callable[[int], float] | None = None
    regret: str = "simple"

    def __post_init__(self) -> None:
        check_option(self.regret, "regret", SCHEDULES)
        if self.alpha is not None and not callable(self.alpha):
            object.__setattr__(self, "alpha", as_finite(self.alpha, "alpha", minimum=0))

    def alpha_at(self, t: int) -> float:
        if self.alpha is None:
            return SCHEDULES[self.regret] * math.sqrt(math.log(t + 1))
        alpha = self.alpha(t) if callable(self.alpha) else self.alpha
        return as_finite(alpha, f"alpha at t = {t}", minimum=0)
