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
from botorch.acquisition.analytic import LogProbabilityOfFeasibility
from botorch.generation import MaxPosteriorSampling
from botorch.optim import optimize_acqf
from torch import Tensor

from bayesopt_kit.acquisition.candidates import Candidates, Score
from bayesopt_kit.acquisition.hypervolume import hypervolume_improvement
from bayesopt_kit.acquisition.ucb import UCB
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.models.mixture import Mixture
from bayesopt_kit.models.predictor import cholesky
from bayesopt_kit.models.runtime import seeded
from bayesopt_kit.space.axes import Array
from bayesopt_kit.space.features import Features

# GPyTorch's ordinary path takes memory in proportion to the candidates times the data.
CUSTOM_CHUNK = 128

OfInputs = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Situation:
    """What an acquisition function is built from, on the model's scale.

    Attributes:
        mixtures: One for each objective.
        baseline: The inputs of the best points that were tried, and of the pending ones.
        best_f: The first objective's best mean at those, for each draw: `(s, 1)`.
        feasibility: Functions whose sum is the log probability of a usable result.
        has_feasible: Whether any result so far is within the limits.
        advice: What related studies add to the score of positions.
        t: The number of the trial being proposed, counted from 1.
    """

    mixtures: list[Mixture]
    features: Features
    baseline: Tensor
    best_f: Tensor
    feasibility: list[OfInputs]
    has_feasible: bool
    advice: Score | None
    t: int
    rng: np.random.Generator

    def inputs(self, positions: Array) -> Tensor:
        return torch.from_numpy(self.features(positions)).to(self.baseline.device)

    def score(self, *functions: OfInputs) -> Score:
        """The sum of acquisition functions, as a function of positions."""

        def total(positions: Array) -> Array:
            inputs = self.inputs(positions)[:, None]
            return sum((f(inputs).cpu().numpy() for f in functions), np.zeros(len(positions)))

        return total

    def handicap(self, positions: Array) -> Array:
        """For a score that is no logarithm: far below zero where failure is the likelier end."""
        log_probability = self.score(*self.feasibility)(positions)
        return 1e6 * np.minimum(log_probability - np.log(0.5), 0)


def log_feasibility(margin: Mixture, zero: float) -> OfInputs:
    like = margin.predictors[0].basis
    with like.device:  # BoTorch would round a Python float to the default dtype.
        return LogProbabilityOfFeasibility(margin, {0: (like.new_tensor(zero), None)})  # type: ignore[dict-item]


def rank(acquisition: Any, situation: Situation, candidates: Candidates) -> Array:
    """Positions, the most promising first."""
    device, (mixture, *others) = situation.baseline.device, situation.mixtures
    if not situation.has_feasible:
        return candidates.maximize(situation.score(*situation.feasibility))
    if acquisition == "thompson":
        return _thompson(situation, candidates)
    if callable(acquisition):
        with seeded(int(situation.rng.integers(2**62)), device), device:
            return _custom(acquisition, situation, candidates)
    if isinstance(acquisition, UCB):
        beta = situation.best_f.new_tensor(acquisition.alpha_at(situation.t) ** 2)
        with device:  # BoTorch would move its arguments to the user's default device.
            bound = situation.score(UpperConfidenceBound(mixture, beta))
        return candidates.maximize(lambda at: bound(at) + situation.handicap(at))

    if others:
        volume = hypervolume_improvement(situation.mixtures, situation.baseline)
        score = situation.score(lambda x: volume(x).clamp(min=1e-300).log(), *situation.feasibility)
    else:
        with device:
            improvement = LogExpectedImprovement(mixture, situation.best_f)
        score = situation.score(improvement, *situation.feasibility)
    advice = situation.advice
    return candidates.maximize(score if advice is None else lambda at: score(at) + advice(at))


def _thompson(situation: Situation, candidates: Candidates) -> Array:
    positions = candidates.first()
    if not len(positions):
        return positions
    members = situation.mixtures[0].members
    predictor, draw = members[situation.rng.integers(len(members))]
    mean, covariance = (moment[draw] for moment in predictor.joint(situation.inputs(positions)))
    # Near the data, what is left of the prior's variance is as small as its rounding error.
    covariance.diagonal().add_(1e-10 * predictor.draws.signal[draw])
    normal = mean.new_tensor(situation.rng.standard_normal(len(mean)))
    path = mean + cholesky(covariance) @ normal + mean.new_tensor(situation.handicap(positions))
    # We make the draw, because BoTorch would take it from the global generator.
    strategy = MaxPosteriorSampling(situation.mixtures[0])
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
    function = build(situation.mixtures[0].model(), **arguments)
    if not isinstance(function, AcquisitionFunction):
        raise InvalidInput(
            f"acquisition must return a BoTorch acquisition function, got {type(function).__name__}"
        )
    if isinstance(function, OneShotAcquisitionFunction):
        if not hasattr(function.model, "fantasize"):
            raise InvalidInput("a one-shot acquisition needs an exact GP, and no averaging")
        # It has no value at a point alone, only together with its fantasies' solutions.
        best, _ = optimize_acqf(function, bounds, q=1, num_restarts=2, raw_samples=32)

        def nearness(inputs: Tensor) -> Tensor:
            return -(inputs - best.detach()).square().sum((1, 2))

        function = nearness

    @torch.no_grad()
    def in_chunks(inputs: Tensor) -> Tensor:
        return torch.cat([function(part).reshape(len(part)) for part in inputs.split(CUSTOM_CHUNK)])

    score = situation.score(in_chunks)
    return candidates.maximize(lambda at: score(at) + situation.handicap(at))
