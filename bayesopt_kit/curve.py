"""A trial's intermediate values."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field


@dataclass(slots=True)
class Curve:
    steps: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)

    def append(self, step: float, value: float) -> None:
        """A step that was reported before, as after a checkpoint, replaces the curve from there."""
        kept = bisect_left(self.steps, step)
        self.steps[kept:], self.values[kept:] = [step], [value]

    def at(self, step: float) -> float | None:
        """The latest value by `step`."""
        count = bisect_right(self.steps, step)
        return self.values[count - 1] if count else None
