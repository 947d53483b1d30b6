"""The search, on the base class of scikit-learn's own."""

import math
import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from bayesopt_kit.errors import BayesOptKitWarning, InvalidInput, SpaceExhausted
from bayesopt_kit.integrations.sklearn.rounds import Fit, Rounds, mean_score
from bayesopt_kit.integrations.sklearn.spaces import Translation
from bayesopt_kit.optimizers.bayes import BayesOpt

MIN_ROUNDS = 3  # However many workers there are, later candidates learn from earlier ones.


class BayesSearchCV(BaseSearchCV):
    """As `RandomizedSearchCV`, but each candidate is chosen from the scores of those before it.

    Args:
        space: A dict of lists, distributions or this toolkit's parameters, a `Space`, or a
            list of these.
        param_distributions: `RandomizedSearchCV`'s name for `space`.
        refit: Of several metrics, the search follows the one named here, or else the first.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearchCV._parameter_constraints,
        "space": [Mapping, list, None],
        "param_distributions": [Mapping, list, None],
        "n_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        space: Any = None,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: int | np.random.RandomState | None = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        param_distributions: Any = None,
    ) -> None:
        self.space, self.param_distributions = space, param_distributions
        self.n_iter, self.random_state = n_iter, random_state
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def __sklearn_clone__(self) -> Self:
        # Copied one by one, a choice and a `when` would no longer hold the same object.
        twin = super().__sklearn_clone__()
        twin.space, twin.param_distributions = deepcopy((self.space, self.param_distributions))
        return twin

    def _run_search(
        self, evaluate_candidates: Callable[..., dict[str, Any]], *, callback_ctx: Any
    ) -> None:
        random_state = check_random_state(self.random_state)
        seed = random_state.randint(2**31)
        translation = Translation(self._given_space(), random_state)
        optimizer = BayesOpt(translation.space, direction="maximize", seed=seed)
        folds, size = self.n_splits_, self._round_size()
        rounds = Rounds(evaluate_candidates, self._checked_cv_orig, folds, self.error_score)

        search = callback_ctx.subcontext("search", max_subtasks=math.ceil(self.n_iter / size))
        search.call_on_fit_task_begin(estimator=self)
        while left := self.n_iter - len(rounds.candidates):
            try:
                trials = optimizer.ask_batch(min(size, left))
            except SpaceExhausted:
                message = (
                    f"The total space of parameters {len(rounds.candidates)} is smaller than "
                    f"n_iter={self.n_iter}, and all of it was tried."
                )
                warnings.warn(message, BayesOptKitWarning, stacklevel=4)
                break
            task = search.subcontext(
                "round", max_subtasks=len(trials) * folds, sequential_subtasks=False
            ).call_on_fit_task_begin(estimator=self)
            candidates = [translation.settings(trial.params) for trial in trials]
            for trial, fits in zip(trials, rounds.run(candidates, task), strict=True):
                optimizer.tell(trial, mean_score(fits, self.refit))
            task.call_on_fit_task_end(estimator=self)
        search.call_on_fit_task_end(estimator=self)

        table = super()._format_results(rounds.candidates, folds, rounds.finish())
        rounds.results.clear()
        rounds.results.update(table)

    def _format_results(
        self, candidates: Any, folds: int, fits: list[Fit], more_results: Any = None
    ) -> dict[str, Any]:
        """Called after each round. The table is made only once, after the last."""
        return {"fits": fits}

    def _given_space(self) -> Any:
        if (self.space is None) == (self.param_distributions is None):
            raise InvalidInput("give the space once: as space, or as param_distributions")
        return self.param_distributions if self.space is None else self.space

    def _round_size(self) -> int:
        """As many candidates as have a worker for each fold."""
        at_once = effective_n_jobs(self.n_jobs) // max(self.n_splits_, 1)
        return max(1, min(at_once, math.ceil(self.n_iter / MIN_ROUNDS)))
