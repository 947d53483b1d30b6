"""Optuna's distributions, goals and trials, in our terms."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from bayesopt_kit.earlier import EarlierTrial
from bayesopt_kit.goal import VALUE
from bayesopt_kit.integrations.lists import listed
from bayesopt_kit.space import Float, Int, Parameter, Params, Space
from bayesopt_kit.space.axes import Axis
from bayesopt_kit.study import StudyOptions


def parameter(distribution: Any) -> Parameter:
    if isinstance(distribution, CategoricalDistribution):
        # Of choices that are equal, such as 1 and True, Optuna records only the first.
        return listed([recorded(distribution, choice) for choice in distribution.choices])
    kind: Any = Int if isinstance(distribution, IntDistribution) else Float
    return kind(distribution.low, distribution.high, log=distribution.log, step=distribution.step)


def axis(name: str, distribution: BaseDistribution) -> Axis:
    return Space({name: parameter(distribution)}).axes[0]


def recorded(distribution: BaseDistribution, value: Any) -> Any:
    return distribution.to_external_repr(distribution.to_internal_repr(value))


def hull(one: Any, other: Any) -> BaseDistribution:
    """A distribution with the values of both. Of two kinds that cannot be joined, the second."""
    if type(one) is not type(other):
        return other
    if isinstance(one, CategoricalDistribution):
        new = [choice for choice in other.choices if choice not in one.choices]
        return CategoricalDistribution([*one.choices, *new]) if new else one
    low, high, log = min(one.low, other.low), max(one.high, other.high), one.log and other.log
    steps = (one.low - other.low) / one.step if one.step and one.step == other.step else 0.5
    on_one_grid = abs(steps - round(steps)) < 1e-8
    return type(one)(low, high, log=log, **{"step": one.step} if on_one_grid else {})


class Outcomes:
    """Names a study's objectives and constraints, and reads its trials by those names."""

    def __init__(self, study: optuna.Study, constraints: Iterable[str], names: Any = None) -> None:
        ways = [direction.name.lower() for direction in study.directions]
        if len(ways) == 1:
            names = [VALUE]
        elif not names or len(set(names)) < len(ways):
            names = [f"{VALUE}_{index}" for index in range(len(ways))]
        self._directions = dict(zip(names, ways, strict=True))
        self._constraints = {f"constraint_{key}": key for key in constraints}

    def goal(self) -> StudyOptions:
        return {
            "direction": self._directions if len(self._directions) > 1 else self._directions[VALUE],
            "constraints": dict.fromkeys(self._constraints, (None, 0.0)),
        }

    def of(self, trial: FrozenTrial, point: Params) -> EarlierTrial:
        if not trial.state.is_finished():
            return EarlierTrial(point, state="pending")
        curve: Any = trial.intermediate_values if len(self._directions) == 1 else None
        if trial.state == TrialState.COMPLETE:
            return EarlierTrial(point, self._result(trial), curve=curve)
        # To prune before any report is how Optuna's users refuse a point.
        if trial.state == TrialState.PRUNED and curve:
            return EarlierTrial(point, state="stopped", curve=curve)
        reason = "pruned" if trial.state == TrialState.PRUNED else "failed"
        return EarlierTrial(point, state="failed", reason=f"{reason} in Optuna", curve=curve)

    def _result(self, trial: FrozenTrial) -> Any:
        if len(self._directions) == 1 and not self._constraints:
            return trial.value
        told = trial.constraints
        # To Optuna, a constraint that was not set is met, and an infinite one is no failure.
        limits = {name: np.nan_to_num(told.get(key, 0)) for name, key in self._constraints.items()}
        return dict(zip(self._directions, trial.values, strict=True)) | limits
