"""What related studies say of where to look, weighed by how well they have foretold so far."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.stats import rankdata

from bayesopt_kit.models.mixture import Mixture
from bayesopt_kit.optimizers.bayes.history import Results
from bayesopt_kit.optimizers.bayes.surrogate import Surrogate
from bayesopt_kit.space import Space
from bayesopt_kit.space.axes import Array

STRENGTH = 20.0
HALF_LIFE = 5  # In results. Advice that lingered would keep the search from its own optimum.
# Before any result, agreement is taken to be as if this many had shown this rank correlation.
PRIOR_RESULTS, PRIOR_AGREEMENT = 8, 0.5
LEAST_FIT = 0.1


class Transfer:
    """Holds a GP for each related study whose results are more than noise.

    Each has its own warp, so the studies' scales do not matter.
    """

    def __init__(self, space: Space, studies: list[dict[str, Any]], surrogate: Surrogate) -> None:
        self._inputs = surrogate.inputs
        self._sources: list[tuple[Mixture, float]] = []
        for study in studies:
            positions = np.array([space.encode(point) for point in study["points"]])
            placed = (np.abs(positions - 0.5) <= 1.5).all(1)
            rewards = np.array(study["rewards"])[placed]
            if len(rewards) < 3:
                continue
            results = Results(positions[placed], rewards, np.full(len(rewards), np.nan), ())
            posterior = surrogate.posterior(results, positions[:0], None, np.random.default_rng(0))
            if (fit := _explained_share(posterior.mixture)) > LEAST_FIT:
                self._sources.append((posterior.mixture, fit))

    def advice(self, results: Results) -> Callable[[Array], Array] | None:
        """A term to add to the log of an acquisition function."""
        if len(results) > 10 * HALF_LIFE:
            return None
        weights = np.array([fit * self._agreement(m, results) for m, fit in self._sources])
        if not weights.any():
            return None
        weights *= STRENGTH * 0.5 ** (len(results) / HALF_LIFE) * weights.max() / weights.sum()
        trusted = [(m, w) for (m, _), w in zip(self._sources, weights, strict=True) if w]
        return lambda positions: np.sum([w * self._mean(m, positions) for m, w in trusted], axis=0)

    def _agreement(self, source: Mixture, results: Results) -> float:
        foretold, seen = rankdata(self._mean(source, results.positions)), rankdata(results.rewards)
        n = len(results) if foretold.std() and seen.std() else 0
        correlation = np.corrcoef(foretold, seen)[0, 1] if n else 0.0
        return max(n * correlation + PRIOR_RESULTS * PRIOR_AGREEMENT, 0.0) / (n + PRIOR_RESULTS)

    def _mean(self, source: Mixture, positions: Array) -> Array:
        return source.marginals(self._inputs(positions)).mean[0].cpu().numpy()


def _explained_share(mixture: Mixture) -> float:
    """One less the mean squared error of leave-one-out predictions of standardised targets."""
    root, whitened = mixture.predictors[0].root[0], mixture.predictors[0].weights[0]
    weights = torch.linalg.solve_triangular(root.T, whitened, upper=True)[:, 0]
    return 1 - float((weights / torch.cholesky_inverse(root).diagonal()).square().mean())
