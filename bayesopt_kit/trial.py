"""What a study reports: trials and recommendations."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from bayesopt_kit.curve import Curve
from bayesopt_kit.space import Params

State = Literal["pending", "done", "failed", "stopped", "interrupted", "retracted"]


class Revision(NamedTuple):
    """An outcome that a trial had before it was corrected or retracted."""

    state: State
    value: Any  # A number, a dict of outcomes, or None.


@dataclass(slots=True, repr=False)
class Trial:
    """A point and what became of it. The optimizer keeps it up to date; treat it as read-only.

    Attributes:
        origin: Why the point was proposed, or `"added"`.
        value: The result; of several objectives, the first. Only a trial that is done has one.
        std: The result's standard deviation, if it was told.
        reason: Why the trial failed or was interrupted.
        outside: Whether the point lies outside the space, as it is now.
        feasible: False if an outcome breaks a limit.
        revisions: Its earlier outcomes, oldest first.
    """

    id: int
    _params: Params
    origin: str
    state: State = "pending"
    value: float | None = None
    std: float | None = None
    reason: str | None = None
    outside: bool = False
    revisions: tuple[Revision, ...] = ()
    feasible: bool = True
    _outcomes: dict[str, float] | None = None
    _curve: Curve | None = None

    @property
    def params(self) -> Params:
        """A copy, so that an objective may change it without touching the record."""
        return self._params.copy()

    @property
    def is_eligible(self) -> bool:
        """Whether it could be the answer: done, inside the space and within the limits."""
        return self.state == "done" and self.feasible and not self.outside

    @property
    def outcomes(self) -> dict[str, float]:
        """Every outcome that was told, by name."""
        if self._outcomes is not None:
            return self._outcomes.copy()
        return {} if self.value is None else {"value": self.value}

    @property
    def curve(self) -> dict[float, float]:
        """The intermediate values that were reported, by step."""
        return dict(zip(self._curve.steps, self._curve.values, strict=True)) if self._curve else {}

    def same_point(self, other: "Trial") -> bool:
        """Holds for a copy from another process too, whose objects need not compare equal."""
        return all(
            name in other._params and repr(value) == repr(other._params[name])
            for name, value in self._params.items()
            if _is_plain(value)
        )

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return (
            f"Trial(id={self.id}, params={self._params}, value={self._outcomes or self.value}, "
            f"state={self.state!r}, origin={self.origin!r})"
        )


@dataclass(frozen=True)
class Recommendation:
    """The point to use, with the estimate of its true value in the user's units."""

    params: Params
    mean: float
    std: float


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float)
