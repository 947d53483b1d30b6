"""Several objectives, by BoTorch's analytic expected hypervolume improvement.

Unlike its Monte Carlo relatives, that one starts no C++ build.
"""

from typing import Any

import torch
from botorch.acquisition.multi_objective.analytic import ExpectedHypervolumeImprovement
from botorch.models.model import Model
from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning
from botorch.utils.multi_objective.pareto import is_non_dominated
from torch import Tensor

from bayesopt_kit.models.mixture import Marginals, Mixture

# Its cost grows steeply with both. An ask takes a random three of more objectives.
MAX_OBJECTIVES, MAX_FRONT = 3, 100
MARGIN = 0.1


class Outputs(Model):
    """Independent GPs as one model, whose posterior at `(m, 1, d)` is `(m, 1, outputs)`."""

    def __init__(self, mixtures: list[Mixture]) -> None:
        super().__init__()
        self._mixtures = mixtures

    @property
    def num_outputs(self) -> int:
        return len(self._mixtures)

    def posterior(self, X: Tensor, *args: Any, **kwargs: Any) -> Any:
        parts = [mixture.marginals(X[:, 0]) for mixture in self._mixtures]
        return Marginals(*(torch.cat(moment).T[:, None] for moment in zip(*parts, strict=True)))


def hypervolume_improvement(mixtures: list[Mixture], baseline: Tensor) -> Any:
    """Over the front of the means at `baseline`, from a reference a little behind its worst."""
    model = Outputs(mixtures)
    means = model.posterior(baseline[:, None]).mean[:, 0]
    front = means[is_non_dominated(means)]
    worst = front.amin(0)
    # Targets are standardised, so a front of one point still leaves room to both sides.
    reference = worst - MARGIN * (front.amax(0) - worst).clamp(min=3.0)
    with baseline.device:
        partitioning: Any = FastNondominatedPartitioning(reference, front)
        return ExpectedHypervolumeImprovement(model, reference.tolist(), partitioning)
