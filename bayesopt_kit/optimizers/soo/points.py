"""What is known of each distinct point, whoever asked for it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from bayesopt_kit.ledger import Ledger
from bayesopt_kit.optimizer import MAX_ATTEMPTS
from bayesopt_kit.space import Params
from bayesopt_kit.space.axes import RangeAxis
from bayesopt_kit.trial import Trial

SLOTS = 2**30  # A larger integer takes more memory.


@dataclass(slots=True, eq=False)
class Point:
    """The sum of the trials at one place.

    Attributes:
        first: Its first trial.
        tries: Its trials, but for those retracted or replaced by a retry.
        pending: The tries whose outcome is still to come.
        results: The tries that are done.
        loss: The mean of the results.
        scatter: The root of the results' summed squared deviations from it.
    """

    params: Params
    first: Trial | None = None
    tries: int = 0
    pending: int = 0
    results: int = 0
    loss: float = math.inf
    scatter: float = 0.0

    def add_result(self, loss: float) -> None:
        """Welford's update, arranged so that no finite loss overflows the mean."""
        self.results = n = self.results + 1
        if n == 1:
            self.loss = loss
        else:
            shift = loss / n - self.loss / n
            self.loss += shift
            self.scatter = math.hypot(self.scatter, shift * math.sqrt(n * (n - 1)))


class Points:
    """One `Point` per place, so that no part of the search pays for what another has measured.

    Its counts lag the ledger's until `observe`, so that replaying an ask sees what the ask saw.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.space = ledger.space
        # Numbers are their own keys, and are much quicker to fetch than to ask the space for.
        names = [axis.name for axis in self.space.free if isinstance(axis, RangeAxis)]
        self._key = itemgetter(*names) if len(self.space.free) == len(names) > 0 else self.space.key
        self._by_hash: dict[int, Point] = {}  # The keys themselves would take a tenth more memory.
        self._later_trials: dict[Point, list[Trial]] = {}
        self._pending: dict[int, Point] = {}
        self.trials = 0  # Without retries.
        self.expected: Point | None = None  # The one just proposed, which `at` need not look up.

    @property
    def pending(self) -> int:
        return len(self._pending)

    def __iter__(self) -> Iterator[Point]:
        return iter(self._by_hash.values())

    def at(self, params: Params) -> Point:
        """The point with these parameters, made if it is new."""
        if self.expected is not None and self.expected.params is params:
            return self.expected
        slot = self._slot(params)
        return self._by_hash.get(slot) or self._by_hash.setdefault(slot, Point(params))

    def observe(self, trial: Trial) -> Point:
        """Take in a trial's present state, and return its point."""
        point = self._pending.get(trial.id)
        if trial.state == "pending":
            return point or self._open(trial)
        if point is not None and trial.state in ("done", "failed"):
            point.pending -= 1
            if trial.state == "done":
                point.add_result(self._loss(trial))
        else:
            point = self.at(trial._params)
            self._recount(point)
        self._pending.pop(trial.id, None)
        return point

    def _slot(self, params: Params) -> int:
        key = self._key(params)
        slot = hash(key) % SLOTS
        while (point := self._by_hash.get(slot)) is not None:
            if point.params is params or self._key(point.params) == key:
                break
            slot += 1
        return slot

    def _open(self, trial: Trial) -> Point:
        self._pending[trial.id] = point = self.at(trial._params)
        if point.first is None:
            point.first = trial
        else:
            self._later_trials.setdefault(point, []).append(trial)
        if trial.id not in self.ledger.attempts:  # A retry takes its forerunner's place.
            self.trials += 1
            point.tries += 1
            point.pending += 1
        return point

    def _recount(self, point: Point) -> None:
        assert point.first is not None
        point.tries = point.pending = point.results = 0
        point.loss, point.scatter = math.inf, 0.0
        for trial in (point.first, *self._later_trials.get(point, ())):
            if trial.state == "pending" or trial.id in self.ledger.retries:
                point.pending += 1
            elif trial.state == "done":
                point.add_result(self._loss(trial))
            elif trial.state == "retracted" or self._was_retried(trial):
                continue
            point.tries += 1

    def _was_retried(self, trial: Trial) -> bool:
        attempt = self.ledger.attempts.get(trial.id, 1)
        return trial.state == "interrupted" and attempt < MAX_ATTEMPTS

    def _loss(self, trial: Trial) -> float:
        assert trial.value is not None
        return trial.value if self.ledger.sign < 0 else -trial.value

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The hashes of text differ between processes.
        vars(self).update(state, _by_hash={})
        for point in state["_by_hash"].values():
            self._by_hash[self._slot(point.params)] = point
