"""An Optuna study, followed trial by trial in a `BayesOpt` that lives in memory."""

import copy
from bisect import bisect_left
from collections.abc import Collection, Hashable
from contextlib import suppress
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from bayesopt_kit.earlier import EarlierTrial
from bayesopt_kit.errors import InvalidInput, SpaceExhausted
from bayesopt_kit.integrations.optuna.layout import Layout
from bayesopt_kit.integrations.optuna.translation import Outcomes
from bayesopt_kit.optimizers.bayes import BayesOpt
from bayesopt_kit.space import Params
from bayesopt_kit.trial import Trial

# The system attribute that shows other workers a trial's point, in Optuna's internal numbers.
PROPOSAL = "bayesopt_kit:proposal"
ATTEMPTS = 20


class Follower(BayesOpt):
    def ask_as(self, number: int) -> Trial:
        """Draws by Optuna's count, so that neither other workers nor a resumed run repeat it."""
        self._ledger.proposals = number
        return self.ask()

    def settle(self, pending: Trial, ended: EarlierTrial) -> None:
        for event in self._events_of(ended, pending.id)[1:]:  # The first would add it anew.
            self._record(event)


class Mirror:
    """Reads only the trials that are new or were unfinished, until the space changes."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.layout = Layout()
        self._options = options
        self._trials: dict[int, FrozenTrial] = {}  # By number, as are the next three.
        self._unfinished: set[int] = set()
        self._changed: set[int] = set()
        self._placed: dict[int, Trial] = {}
        self._count = 0
        self._built_for: object = None

    def follows(self, trials: list[FrozenTrial]) -> bool:
        """A sampler may be moved to another study, or unpickled beside an older copy of its own."""
        if not self._trials:
            return True
        known = next(reversed(self._trials.values()))
        there = _find(trials, known.number)
        return there is not None and there.datetime_start == known.datetime_start

    def read(self, trials: list[FrozenTrial]) -> None:
        count = max(self._count, trials[-1].number + 1 if trials else 0)
        self._unfinished.update(range(self._count, count))
        self._count = count
        for number in sorted(self._unfinished):
            trial = _find(trials, number)
            if trial is None or trial.state == TrialState.WAITING:
                continue
            if trial.state.is_finished():
                self._unfinished.remove(number)
            else:  # Its thread goes on writing to these.
                trial = copy.copy(trial)
                trial.params, trial.distributions = trial.params.copy(), trial.distributions.copy()
            self.layout.observe(trial)
            self._trials[number] = trial
            self._changed.add(number)

    def propose(self, study: optuna.Study, trial: FrozenTrial, names: Collection[str]) -> Params:
        """Values for those of `names` that the trial should need; none if no point is left."""
        point: Params = {}
        numbers: dict[str, float] = {}
        self._update(study, names)
        for _ in range(ATTEMPTS):
            self._withdraw(trial.number)
            try:
                asked = self._placed[trial.number] = self._optimizer.ask_as(trial.number)
            except SpaceExhausted:
                break
            point, ranges, before = asked.params, self.layout.ranges, numbers
            numbers = {n: ranges[n].distribution.to_internal_repr(v) for n, v in point.items()}
            if numbers == before:  # Under noise, a repeat may be meant.
                break
            study._storage.set_trial_system_attr(trial._trial_id, PROPOSAL, numbers)
            if len(self._unfinished) == 1:  # A lone worker is spared a query.
                break
            # Of two processes that propose one point at once, at least one now sees the other.
            self.read(all_trials(study))
            taken = self._update(study, names)
            if taken.pop(trial.number, None) not in taken.values():
                break
        return point

    def _update(self, study: optuna.Study, names: Collection[str]) -> dict[int, Hashable]:
        """Pass on what has been read. Returns the keys of those trials' points."""
        declared, constraints = self.layout.declare(names), list(self.layout.constraints)
        if (declared, constraints) != self._built_for:
            self._outcomes = Outcomes(study, constraints)
            self._optimizer = Follower(declared, **self._outcomes.goal(), **self._options)
            self._centre = {axis.name: axis.value_at(0.5) for axis in self._optimizer.space.axes}
            self._placed, self._changed = {}, set(self._trials)
            self._built_for = declared, constraints
        keys = {}
        for number in sorted(self._changed):
            # A trial whose values have no place in the space says nothing about it.
            with suppress(InvalidInput):
                if (key := self._place(self._trials[number])) is not None:
                    keys[number] = key
            self._changed.remove(number)
        return keys

    def _place(self, trial: FrozenTrial) -> Hashable | None:
        optimizer, space, proposal = self._optimizer, self._optimizer.space, self._proposal(trial)
        if not (proposal or trial.params):
            return None
        # A value that the objective never asked for is as good as the one that was proposed.
        point = self._point(proposal | trial.params)
        entry, key = self._outcomes.of(trial, point), space.key(point)
        placed = self._placed.get(trial.number)
        if placed is not None and space.key(placed.params) == key:
            optimizer.settle(placed, entry)
        else:
            self._withdraw(trial.number)
            (self._placed[trial.number],) = optimizer.add_all([entry])
        if trial.state.is_finished() and self._was_out_of_reach(trial, proposal):
            optimizer.add_all([EarlierTrial(self._point(proposal), state="failed")])
        return key

    def _withdraw(self, number: int) -> None:
        if number in self._placed:
            self._optimizer.retract(self._placed.pop(number))

    def _point(self, params: Params) -> Params:
        filled = {name: params.get(name, centre) for name, centre in self._centre.items()}
        return self._optimizer.space.coerce(filled)

    def _proposal(self, trial: FrozenTrial) -> Params:
        ranges, numbers = self.layout.ranges, trial.system_attrs.get(PROPOSAL, {})
        known = [name for name in numbers if name in ranges]
        return {name: ranges[name].distribution.to_external_repr(numbers[name]) for name in known}

    def _was_out_of_reach(self, trial: FrozenTrial, proposal: Params) -> bool:
        """Where one range depends on other values, a failure keeps the search from such points."""
        ranges: dict[str, Any] = trial.distributions
        return any(
            not ranges[name].low <= value <= ranges[name].high
            for name, value in proposal.items()
            if self.layout.ranges[name].widens and hasattr(ranges.get(name), "low")
        )


def all_trials(study: optuna.Study) -> list[FrozenTrial]:
    # Under Hyperband, the study itself would show a sampler only one bracket.
    return study._storage.get_all_trials(study._study_id, deepcopy=False)


def _find(trials: list[FrozenTrial], number: int) -> FrozenTrial | None:
    index = bisect_left(trials, number, key=lambda trial: trial.number)
    return trials[index] if index < len(trials) and trials[index].number == number else None
