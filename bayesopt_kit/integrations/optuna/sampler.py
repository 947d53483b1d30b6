"""`BayesOpt` behind Optuna's sampler interface."""

import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers._base import _process_constraints_after_trial
from optuna.trial import FrozenTrial, TrialState

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.integrations.optuna.mirror import PROPOSAL, Mirror, all_trials
from bayesopt_kit.integrations.optuna.translation import axis, recorded
from bayesopt_kit.optimizers.bayes import BayesOpt
from bayesopt_kit.space import Float, Params
from bayesopt_kit.study import StudyOptions


class Sampler(optuna.samplers.BaseSampler):
    """Proposes an Optuna study's trials by `BayesOpt`.

    Args:
        seed: Workers may share one, since random draws also depend on the trial's number.
        constraints_func: As for Optuna's samplers. `Trial.set_constraint` works without it.
        options: Those of `BayesOpt`'s model, such as `noise` and `acquisition`.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
        **options: Any,
    ) -> None:
        for name in options.keys() & StudyOptions.__annotations__.keys():
            raise InvalidInput(f"a sampler takes no {name}: Optuna's study decides that")
        # Bad options are refused now, and not as the failure of a trial.
        self._seed = BayesOpt({"x": Float(0, 1)}, seed=seed, **options).seed
        self._options = options | {"seed": self._seed}
        self._constraints_func = constraints_func
        self._study_name: str | None = None
        self._mirror = Mirror(self._options)
        self._read_for: FrozenTrial | None = None
        self._lock = threading.Lock()

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        fixed = trial.system_attrs.get("fixed_params", {})
        with self._lock:
            ranges = self._read(study, trial).layout.ranges
            return {
                n: r.distribution for n, r in ranges.items() if r.axis.size > 1 and n not in fixed
            }

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> Params:
        with self._lock:
            mirror = self._read(study, trial)
            names = search_space.keys() & mirror.layout.ranges.keys()
            point = mirror.propose(study, trial, names) if names else {}
        if not point:  # Every point is taken, but Optuna needs one all the same.
            point = {n: self.sample_independent(study, trial, n, search_space[n]) for n in names}
        return {
            name: recorded(search_space[name], value)
            for name, value in point.items()
            if not _has_lists(search_space[name])
        }

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """For a parameter or a range that is new: the centre in the first trial, or else random."""
        if isinstance(param_distribution, CategoricalDistribution):
            index = trial.system_attrs.get(PROPOSAL, {}).get(param_name)
            if index is not None and index < len(param_distribution.choices):
                return param_distribution.to_external_repr(index)
        values = axis(param_name, param_distribution)
        rng = np.random.default_rng([self._seed, trial.number, zlib.crc32(param_name.encode())])
        position = 0.5 if trial.number == 0 and values.ordered else rng.random()
        return recorded(param_distribution, values.value_at(position))

    def after_trial(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        state: TrialState,
        values: Sequence[float] | None,
    ) -> None:
        if self._constraints_func is not None:
            _process_constraints_after_trial(self._constraints_func, study, trial, state)

    def _read(self, study: optuna.Study, trial: FrozenTrial) -> Mirror:
        if trial is self._read_for:  # Optuna asks for the space, and at once for a point in it.
            return self._mirror
        trials = all_trials(study)
        if study.study_name != self._study_name or not self._mirror.follows(trials):
            self._study_name, self._mirror = study.study_name, Mirror(self._options)
        self._mirror.read(trials)
        self._read_for = trial
        return self._mirror

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())


def _has_lists(distribution: BaseDistribution) -> bool:
    """A database returns tuples as lists, which Optuna would then refuse as other choices."""
    return any(isinstance(choice, list) for choice in getattr(distribution, "choices", ()))
