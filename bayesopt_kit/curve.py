"""A trial's intermediate values."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field


@dataclass(slots=True)
class Curve:
    """Values by rising step, with the best reward so far beside each."""

    sign: float
    steps: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    _best: list[float] = field(default_factory=list)

    def append(self, step: float, value: float) -> None:
        """A step that was reported before, as after a checkpoint, replaces the curve from there."""
        kept = bisect_left(self.steps, step)
        del self.steps[kept:], self.values[kept:], self._best[kept:]
        self._best.append(max(self.best(), self.sign * value))
        self.steps.append(step)
        self.values.append(value)

    def best(self, step: float = math.inf) -> float:
        """The best reward up to `step`: -inf if there was none by then."""
        count = bisect_right(self.steps, step)
        return self._best[count - 1] if count else -math.inf
