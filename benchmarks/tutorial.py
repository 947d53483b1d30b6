"""The loop of BoTorch's tutorials: a new model, a fit and a gradient search for every ask."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood

import bayesopt_kit as bk
from benchmarks.tuners import Params, Tuner


def fitted(x: torch.Tensor, y: torch.Tensor) -> SingleTaskGP:
    model = SingleTaskGP(x, y)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


class Tutorial(Tuner):
    """For floats only, which it sees in the unit cube."""

    def __init__(
        self,
        space: dict[str, Any],
        seed: int,
        acquisition: Callable[..., Any] = LogExpectedImprovement,
        device: Any = "cpu",
    ) -> None:
        torch.manual_seed(seed)
        self.space, self.acquisition = bk.Space(space), acquisition
        self.bounds = torch.tensor([[0.0] * len(space), [1.0] * len(space)]).double().to(device)
        self.positions: list[Any] = []
        self.rewards: list[float] = []

    def add(self, params: Params, value: float) -> None:
        self.positions.append(self.space.encode(params))
        self.rewards.append(-value)

    def ask_batch(self, size: int) -> list[tuple[Any, Params]]:
        x, y = self.bounds.new_tensor(self.positions), self.bounds.new_tensor(self.rewards)
        with warnings.catch_warnings(action="ignore"):
            function = self.acquisition(fitted(x, y[:, None]), best_f=y.max())
            best, _ = optimize_acqf(function, self.bounds, size, num_restarts=10, raw_samples=512)
        return [(params, params) for params in map(self.space.decode, best.tolist())]

    def tell(self, trial: Any, value: float) -> None:
        self.add(trial, value)
