"""The space that a study's trials imply, since Optuna's objectives never declare one."""

import math
from collections import Counter
from collections.abc import Container, Hashable
from dataclasses import replace

from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from bayesopt_kit.integrations.optuna.translation import axis, hull, parameter
from bayesopt_kit.space import Parameter, Params
from bayesopt_kit.space.axes import Axis, plain

# A parameter with more values could explain any absence by chance.
MAX_BRANCHES = 32
# A range that changes twice within this many trials depends on the trial, not on an edit.
RESTLESS = 10

# For each parent that a parameter needs, the values under which it was left out.
Exclusions = dict[str, set[Hashable]]


class Range:
    """One parameter's distribution: the latest or, if it keeps changing, the hull of them all."""

    def __init__(self, name: str, distribution: BaseDistribution, widens: bool) -> None:
        self.name, self.widens = name, widens
        self._seen_in, self._changed_in = -1, -math.inf
        self._become(distribution)

    def observe(self, number: int, distribution: BaseDistribution) -> None:
        if distribution != self.distribution and (self.widens or number > self._seen_in):
            self.widens |= number - self._changed_in < RESTLESS
            self._changed_in = number
            self._become(hull(self.distribution, distribution) if self.widens else distribution)
        self._seen_in = max(self._seen_in, number)

    def _become(self, distribution: BaseDistribution) -> None:
        self.distribution, self.parameter = distribution, parameter(distribution)
        self.axis = axis(self.name, distribution)


class Layout:
    """Learns each parameter's range, and which values of others it is suggested under.

    A parameter is taken to exist under a parent's value until a complete trial shows otherwise.

    Args:
        widens: Whether every range is to hold all the values that it ever had.
    """

    def __init__(self, widens: bool = False) -> None:
        self.ranges: dict[str, Range] = {}
        self.constraints: dict[str, None] = {}  # Their keys, in order.
        self._widens = widens
        self._finished: list[tuple[dict[str, Hashable], bool]] = []  # Values; whether complete.
        self._counts: Counter[str] = Counter()
        self._exclusions: dict[str, Exclusions | None] = {}  # None if nothing explains its absence.

    def observe(self, trial: FrozenTrial) -> None:
        """A running trial may be given any number of times, and a finished one once."""
        for name, distribution in trial.distributions.items():
            if name not in self.ranges:
                self.ranges[name] = Range(name, distribution, self._widens)
            self.ranges[name].observe(trial.number, distribution)
        if not trial.state.is_finished():
            return
        complete = trial.state == TrialState.COMPLETE  # Others may have ended between suggestions.
        if complete:
            self.constraints |= dict.fromkeys(trial.constraints)
        values = {name: _key(value) for name, value in trial.params.items()}
        self._finished.append((values, complete))
        self._counts.update(values.keys())
        for name, exclusions in list(self._exclusions.items()):
            present = name in values
            is_evidence = exclusions is not None and (present or complete)
            if is_evidence and present != _allows(exclusions or {}, values):
                del self._exclusions[name]

    def declare(self, names: Container[str]) -> dict[str, Parameter]:
        """The space of these parameters. A condition on any other is left out."""
        declared = {}
        for name, known in self.ranges.items():
            if name in names:
                when = {}
                for parent, excluded in (self._explained(name) or {}).items():
                    if parent in names and (allowed := _others(self.ranges[parent].axis, excluded)):
                        when[parent] = allowed
                declared[name] = replace(known.parameter, when=when) if when else known.parameter
        return declared

    def _explained(self, name: str) -> Exclusions | None:
        if not self._counts[name]:
            return None
        if name not in self._exclusions:
            self._exclusions[name] = self._explain(name)
        return self._exclusions[name]

    def _explain(self, name: str) -> Exclusions | None:
        """Takes parents one by one, each time the one that accounts for the most absences."""
        present = [values for values, _ in self._finished if name in values]
        absent = [values for values, complete in self._finished if complete and name not in values]
        # A parent is more common than its child, or as common and earlier, so no circle forms.
        order = sorted(self.ranges, key=lambda other: -self._counts[other]) if absent else [name]
        seen_with = {
            parent: {values[parent] for values in present}
            for parent in order[: order.index(name)]
            if self.ranges[parent].axis.size <= MAX_BRANCHES and all(parent in v for v in present)
        }
        exclusions: Exclusions = {}
        while absent:
            left = {
                parent: [values for values in absent if values.get(parent) in seen]
                for parent, seen in seen_with.items()
            }
            parent = min(left, key=lambda candidate: len(left[candidate]), default=None)
            if parent is None or len(left[parent]) == len(absent):
                return None
            exclusions[parent] = {v[parent] for v in absent if parent in v} - seen_with[parent]
            absent = left[parent]
        return exclusions


def _key(value: object) -> Hashable:
    return repr(plain(value))


def _allows(exclusions: Exclusions, values: Params) -> bool:
    return all(p in values and values[p] not in excluded for p, excluded in exclusions.items())


def _others(parent: Axis, excluded: set[Hashable]) -> list[object]:
    values = map(parent.nth, range(int(parent.size))) if parent.size <= MAX_BRANCHES else ()
    return [value for value in values if _key(value) not in excluded]
