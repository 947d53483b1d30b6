"""From an Optuna study to one of ours."""

import copy
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from bayesopt_kit.earlier import EarlierTrial
from bayesopt_kit.errors import BayesOptKitWarning, InvalidInput, StorageError
from bayesopt_kit.integrations.optuna.layout import Layout
from bayesopt_kit.integrations.optuna.translation import Outcomes
from bayesopt_kit.loading import load
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.bayes import BayesOpt
from bayesopt_kit.space import Params, Space, SpaceLike
from bayesopt_kit.storage import Storage

FINISHED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)


def import_study(
    study: optuna.Study,
    space: SpaceLike | None = None,
    *,
    fill: Mapping[str, Any] | None = None,
    optimizer: type[Optimizer] = BayesOpt,
    storage: Storage | None = None,
    name: str | None = None,
    **options: Any,
) -> Optimizer:
    """A new study with the finished trials of an Optuna study. If one is refused, none is written.

    Args:
        space: By default, the ranges and conditions that the trials imply.
        fill: The value that a parameter had in the trials that did not suggest it.
        options: For the optimizer. The direction and the constraints are those of `study`.
    """
    if not isinstance(study, optuna.Study):
        raise InvalidInput(
            f"expected a study, as optuna.load_study returns; got a {type(study).__name__}"
        )
    for option in options.keys() & {"direction", "constraints"}:
        raise InvalidInput(f"an import takes no {option}: Optuna's study decides that")
    layout, fill = Layout(widens=True), dict(fill or {})
    trials = [_with_tuples(trial) for trial in study.get_trials(deepcopy=False, states=FINISHED)]
    for trial in trials:
        layout.observe(trial)
    searched = _implied_space(layout, fill) if space is None else Space.of(space)
    if unknown := [key for key in fill if key not in searched]:
        raise InvalidInput(f"fill names {unknown[0]!r}, which is not in the space")
    outcomes = Outcomes(study, layout.constraints, study.metric_names)
    entries = [outcomes.of(t, point) for t in trials if (point := _point(t, searched, fill))]

    options |= outcomes.goal()
    # A rehearsal in memory, so that a refusal leaves no empty study behind.
    imported = _filled(optimizer(searched, **options), entries)
    if left_out := len(trials) - len(entries):
        message = f"{left_out} failed or pruned trial(s) lack parameters, and are left out"
        warnings.warn(message, BayesOptKitWarning, stacklevel=2)
    if storage is None:
        return imported
    with suppress(StorageError):
        if load(storage, name).trials:
            raise InvalidInput(
                "the storage already has trials; reopen it with load, or give a name"
            )
    return _filled(optimizer(searched, storage=storage, name=name, **options), entries)


def _filled(optimizer: Optimizer, entries: list[EarlierTrial]) -> Optimizer:
    optimizer.add_all(entries)
    return optimizer


def _implied_space(layout: Layout, fill: Params) -> Space:
    if not layout.ranges:
        raise InvalidInput("the Optuna study has no finished trial with parameters; give a space")
    declared = layout.declare(layout.ranges)
    return Space(declared | {n: layout.ranges[n].parameter for n in fill if n in declared})


def _point(trial: FrozenTrial, space: Space, fill: Params) -> Params | None:
    """None for a trial that ended, with no result, before it had all its parameters."""
    params = fill | trial.params
    active = space.active(params)
    lacking = [a for a in space.free if a.name not in params and space.is_active(a.name, active)]
    if trial.state != TrialState.COMPLETE and (lacking or not trial.params):
        return None
    if lacking:
        raise InvalidInput(
            f"Optuna's trial {trial.number} lacks {lacking[0].label}: say what it was with fill=, "
            "or give a space with its conditions"
        )
    try:
        return space.coerce(params)
    except InvalidInput as error:
        raise InvalidInput(f"in Optuna's trial {trial.number}, {error}") from None


def _with_tuples(trial: FrozenTrial) -> FrozenTrial:
    """Optuna's databases return tuples as lists."""

    def tupled(value: Any) -> Any:
        return tuple(map(tupled, value)) if isinstance(value, list) else value

    trial = copy.copy(trial)
    trial.params = {name: tupled(value) for name, value in trial.params.items()}
    trial.distributions = trial.distributions.copy()
    for name, listed in trial.distributions.items():
        if isinstance(listed, CategoricalDistribution):
            trial.distributions[name] = twin = copy.copy(listed)  # A new one would warn of tuples.
            twin.choices = tuple(map(tupled, listed.choices))
    return trial
