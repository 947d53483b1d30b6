"""The ledger as arrays: positions in the unit cube, and each thing that is modelled of them."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bayesopt_kit.ledger import Ledger
from bayesopt_kit.space.axes import Array
from bayesopt_kit.stopping import expected_rewards
from bayesopt_kit.trial import Trial

# An earlier result further than this many widths from the space says nothing about it.
MAX_OVERHANG = 2.0


@dataclass(frozen=True)
class Results:
    positions: Array
    rewards: Array
    stds: Array  # NaN where none was told.
    version: tuple[int, ...]  # Changes when the past does: a correction, or another space.

    def __len__(self) -> int:
        return len(self.rewards)


@dataclass(frozen=True)
class History:
    """All that a proposal is made from.

    Attributes:
        done: The trials of each objective's first rows. Estimates for stopped trials follow.
        eligible: The rows that could be the answer: inside the space, and within the limits.
        margins: For each limit, rewards that are to stay above zero.
        success: 1 or -1 for each trial that has ended; empty until one fails.
    """

    done: list[Trial]
    eligible: list[int]
    objectives: dict[str, Results]
    margins: dict[str, Results]
    success: Results
    pending: Array
    failed: Array

    @property
    def first(self) -> Results:
        return next(iter(self.objectives.values()))

    def is_informative(self, enough: int) -> bool:
        """Whether enough trials have finished, and not all alike."""
        modelled = [*self.objectives.values(), *self.margins.values()]
        if not self.done or len(self.first) + len(self.failed) < enough:
            return False
        return len(self.failed) > 0 or any(r.rewards.min() < r.rewards.max() for r in modelled)


class Encoder:
    """Remembers positions, since a trial's point changes only with the space."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._positions = np.empty((0, len(ledger.space.free)))

    def history(self) -> History:
        ledger, goal = self._ledger, self._ledger.goal
        by_state = self._placed_trials()
        done, failed = by_state["done"], by_state["failed"]
        stopped = by_state["stopped"] if done else []
        revisions = sum([len(trial.revisions) for trial in ledger.trials.values()])

        def results(trials: list[Trial], rewards: list[float], told_stds: bool = False) -> Results:
            stds = [t.std if told_stds and t.std is not None else math.nan for t in trials]
            version = (revisions, len(ledger.changes))
            return Results(self._at(trials), np.array(rewards), np.array(stds), version)

        rewards = [ledger.reward(trial) for trial in done]
        if stopped:
            rewards += expected_rewards(ledger, stopped, done)
        objectives = {goal.first: results(done + stopped, rewards, told_stds=True)}
        for name, sign in list(goal.signs.items())[1:]:
            objectives[name] = results(done, [sign * trial.outcomes[name] for trial in done])

        margins = {}
        for name, (low, high) in goal.limits.items():
            for relation, sign, bound in ((">=", 1, low), ("<=", -1, high)):
                if bound is not None:
                    # Halved, since the difference of two finite numbers can overflow.
                    room = [sign * (trial.outcomes[name] / 2 - bound / 2) for trial in done]
                    margins[f"{name} {relation}"] = results(done, _compressed(room))
        ended = sorted(done + by_state["stopped"] + failed, key=lambda t: t.id) if failed else []
        success = results(ended, [-1.0 if trial.state == "failed" else 1.0 for trial in ended])
        eligible = [row for row, trial in enumerate(done) if trial.is_eligible]
        pending = self._at(by_state["pending"])
        return History(done, eligible, objectives, margins, success, pending, self._at(failed))

    def _at(self, trials: list[Trial]) -> Array:
        return self._positions[[trial.id for trial in trials]]

    def _placed_trials(self) -> dict[str, list[Trial]]:
        """By state, the trials that have a place in or near the unit cube."""
        ledger = self._ledger
        if new := range(len(self._positions), ledger.next_id):
            rows = [self._encode(ledger.trials[trial_id]) for trial_id in new]
            self._positions = np.vstack([self._positions, rows])
        near = (np.abs(self._positions - 0.5).max(1, initial=0) <= 0.5 + MAX_OVERHANG).tolist()
        by_state: dict[str, list[Trial]] = defaultdict(list)
        for trial in ledger.trials.values():
            if near[trial.id]:
                by_state[trial.state].append(trial)
        return by_state

    def _encode(self, trial: Trial) -> list[float]:
        space = self._ledger.space
        if trial.outside and not space.has_constants_of(trial._params):
            return [math.nan] * len(space.free)
        return space.encode(trial._params)


def _compressed(margins: list[float]) -> list[float]:
    """True to scale near the limit, where it matters, and logarithmic far from it."""
    sizes = np.abs(margins)
    if not sizes.any():
        return margins
    # From the first results only: later ones gather at the limit, and would make a step of it.
    unit = np.quantile(sizes[sizes > 0][:6], 0.75, method="lower")
    return (np.sign(margins) * (np.log(sizes / 2 + unit / 2) - math.log(unit / 2))).tolist()
