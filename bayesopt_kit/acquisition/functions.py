"""Each kind of acquisition, as a ranking of candidates by a BoTorch acquisition function."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from botorch.acquisition import (
    AcquisitionFunction,
    LogExpectedImprovement,
    OneShotAcquisitionFunction,
    UpperConfidenceBound,
)
from botorch.generation import MaxPosteriorSampling
from botorch.optim import optimize_acqf
from torch import Tensor

from bayesopt_kit.acquisition.candidates import Candidates
from bayesopt_kit.acquisition.ucb import UCB
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.models.mixture import Mixture
from bayesopt_kit.models.predictor import cholesky
from bayesopt_kit.models.runtime import seeded
from bayesopt_kit.space.axes import Array
from bayesopt_kit.space.features import Features

# GPyTorch's ordinary path takes memory in proportion to the candidates times the data.
CUSTOM_CHUNK = 128


@dataclass(frozen=True)
class Situation:
    """What an acquisition function is built from, on the model's scale.

    Attributes:
        best_f: The best mean at a point that was tried or is pending, for each draw: `(s, 1)`.
        baseline: The inputs of the best of those points.
        t: The number of the trial being proposed, counted from 1.
    """

    mixture: Mixture
    features: Features
    best_f: Tensor
    baseline: Tensor
    t: int
    rng: np.random.Generator

    def inputs(self, positions: Array) -> Tensor:
        return torch.from_numpy(self.features(positions)).to(self.baseline.device)


def rank(acquisition: Any, situation: Situation, candidates: Candidates) -> Array:
    """Positions, the most promising first."""
    if acquisition == "thompson":
        return _thompson(situation, candidates)
    device = situation.baseline.device
    if callable(acquisition):
        with seeded(int(situation.rng.integers(2**62)), device), device:
            return _custom(acquisition, situation, candidates)
    function: AcquisitionFunction
    with device:  # BoTorch would move its arguments to the user's default device.
        if isinstance(acquisition, UCB):
            beta = situation.best_f.new_tensor(acquisition.alpha_at(situation.t) ** 2)
            function = UpperConfidenceBound(situation.mixture, beta)
        else:
            function = LogExpectedImprovement(situation.mixture, situation.best_f)
    return candidates.maximize(lambda at: function(situation.inputs(at)[:, None]).cpu().numpy())


def _thompson(situation: Situation, candidates: Candidates) -> Array:
    positions = candidates.first()
    if not len(positions):
        return positions
    members = situation.mixture.members
    predictor, draw = members[situation.rng.integers(len(members))]
    mean, covariance = (moment[draw] for moment in predictor.joint(situation.inputs(positions)))
    # Near the data, what is left of the prior's variance is as small as its rounding error.
    covariance.diagonal().add_(1e-10 * predictor.draws.signal[draw])
    normal = mean.new_tensor(situation.rng.standard_normal(len(mean)))
    path = mean + cholesky(covariance) @ normal
    # We make the draw, because BoTorch would take it from the global generator.
    strategy = MaxPosteriorSampling(situation.mixture)
    return strategy.maximize_samples(mean.new_tensor(positions), path[None, :, None]).cpu().numpy()


def _custom(build: Callable[..., Any], situation: Situation, candidates: Candidates) -> Array:
    baseline = situation.baseline
    bounds = torch.stack([torch.zeros_like(baseline[0]), torch.ones_like(baseline[0])])
    offered = {
        "best_f": situation.best_f.mean(),
        "X_baseline": baseline,
        "bounds": bounds,
        "t": situation.t,
    }
    wanted = inspect.signature(build).parameters
    takes_all = not inspect.isclass(build) and any(p.kind is p.VAR_KEYWORD for p in wanted.values())
    arguments = {name: value for name, value in offered.items() if takes_all or name in wanted}
    function = build(situation.mixture.model(), **arguments)
    if not isinstance(function, AcquisitionFunction):
        raise InvalidInput(
            f"acquisition must return a BoTorch acquisition function, got {type(function).__name__}"
        )
    if isinstance(function, OneShotAcquisitionFunction):
        # It has no value at a point alone, only together with its fantasies' solutions.
        best, _ = optimize_acqf(function, bounds, q=1, num_restarts=2, raw_samples=32)
        return situation.features.position(best[0].detach().cpu().numpy())[None]

    @torch.no_grad()
    def score(positions: Array) -> Array:
        chunks = situation.inputs(positions)[:, None].split(CUSTOM_CHUNK)
        return torch.cat([function(chunk).reshape(len(chunk)) for chunk in chunks]).cpu().numpy()

    return candidates.maximize(score)
