"""Scikit-learn's evaluation of candidates, made to work a few candidates at a time.

Left alone, each round would draw its own folds, end the search if all its fits failed, and
repeat the warnings of the rounds before it.
"""

import re
import time
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from bayesopt_kit.space import Params

Fit = dict[str, Any]  # What scikit-learn records of one candidate on one fold.

# Of a round in which every fit failed, scikit-learn leaves only its error's text.
ALL_FAILED = re.compile(r"\nAll the \d+ fits failed\.")
CAUSE = re.compile(r"(\d+) fits failed with the following error:\n(.*?)(?=\n-{80}|\Z)", re.S)


class FixedFolds:
    """Asks a splitter only once, since one that shuffles may answer differently each time."""

    def __init__(self, splitter: Any) -> None:
        self._splitter = splitter
        self._folds: list[Any] | None = None

    def split(self, *data: Any, **metadata: Any) -> list[Any]:
        if self._folds is None:
            self._folds = list(self._splitter.split(*data, **metadata))
        return self._folds


class Rounds:
    """Keeps the candidates and fits of every round.

    Attributes:
        results: The dict that scikit-learn will take for `cv_results_`: the last that it returned.
    """

    def __init__(
        self, evaluate: Callable[..., dict[str, Any]], splitter: Any, folds: int, error_score: Any
    ) -> None:
        self._evaluate, self._splitter = evaluate, FixedFolds(splitter)
        self._folds, self._error_score = folds, error_score
        self._fits: list[Fit] = []
        self._failures: Counter[str] = Counter()  # Those that scikit-learn has not warned of.
        self.candidates: list[Params] = []
        self.results: dict[str, Any] = {}

    def run(self, candidates: list[Params], context: Any) -> list[list[Fit]]:
        """The fits of each candidate."""
        count, start = len(candidates) * self._folds, time.perf_counter()
        try:
            self.results = self._evaluate(candidates, self._splitter, callback_ctx=context)
            fits = self.results["fits"][-count:]
        except ValueError as error:
            if self._error_score == "raise" or not ALL_FAILED.match(str(error)):
                raise
            self._failures.update({cause: int(n) for n, cause in CAUSE.findall(str(error))})
            seconds = (time.perf_counter() - start) / count
            fits = [{"fit_error": str(error), "fit_time": seconds, "score_time": 0.0}] * count
        self.candidates += candidates
        self._fits += fits
        return [fits[first : first + self._folds] for first in range(0, count, self._folds)]

    def finish(self) -> list[Fit]:
        """Every fit, with `error_score` for those of the rounds that failed outright."""
        details = "\n".join(
            f"{count} failed with:\n{cause}" for cause, count in self._failures.items()
        )
        if not self.results:
            raise ValueError(
                f"All the {len(self._fits)} fits failed. To debug them, set error_score='raise'.\n"
                + details
            )
        if self._failures:
            message = (
                f"{self._failures.total()} fits failed out of a total of {len(self._fits)}, "
                f"and score {self._error_score}. To debug them, set error_score='raise'.\n"
            )
            warnings.warn(message + details, FitFailedWarning, stacklevel=5)
        scored, score = self.results["fits"][0], self._error_score
        if isinstance(scored["test_scores"], dict):
            score = dict.fromkeys(scored["test_scores"], score)
        unscored = {key: score if key.endswith("_scores") else np.nan for key in scored}
        return [unscored | fit for fit in self._fits]


def mean_score(fits: list[Fit], refit: Any) -> float:
    """Of several metrics, the one that `refit` names, or else the first. NaN if a fit failed."""
    if any(fit["fit_error"] is not None for fit in fits):
        return np.nan
    scores = [fit["test_scores"] for fit in fits]
    if named := [score for score in scores if isinstance(score, dict)]:
        metric = refit if isinstance(refit, str) and refit in named[0] else next(iter(named[0]))
        scores = [score[metric] if isinstance(score, dict) else np.nan for score in scores]
    return sum(scores) / len(scores)
