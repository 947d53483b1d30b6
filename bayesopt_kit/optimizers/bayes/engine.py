"""All of BayesOpt that needs torch: from a history to proposals and predictions."""

from typing import Any

import numpy as np
import torch
from botorch.exceptions import ModelFittingError
from linear_operator.utils.errors import NanError, NotPSDError

from bayesopt_kit.acquisition.candidates import Candidates
from bayesopt_kit.acquisition.functions import Situation, rank
from bayesopt_kit.models.kernels import Stationary
from bayesopt_kit.models.runtime import isolated, resolve_device
from bayesopt_kit.optimizers.bayes.history import History, Results
from bayesopt_kit.optimizers.bayes.settings import Settings
from bayesopt_kit.optimizers.bayes.surrogate import Estimate, Posterior, Surrogate
from bayesopt_kit.space import Space
from bayesopt_kit.space.axes import Array
from bayesopt_kit.space.features import Features

CONTENDERS, ANCHORS = 32, 4
MAX_REACH = 2.0


class Engine:
    # Other errors are bugs, ours or in the user's kernel or acquisition, and must show.
    NUMERICAL_ERRORS = (
        FloatingPointError,
        ModelFittingError,
        NanError,
        NotPSDError,
        np.linalg.LinAlgError,
        torch.linalg.LinAlgError,  # type: ignore[attr-defined]
        torch.OutOfMemoryError,
    )

    @isolated()
    def __init__(self, space: Space, settings: Settings, device: Any) -> None:
        self._space, self._settings = space, settings
        self._surrogate = Surrogate(Features(space), settings, resolve_device(device))

    @isolated()
    def propose(
        self, history: History, estimate: Estimate | None, rng: np.random.Generator
    ) -> tuple[Array, Estimate]:
        """Positions, the most promising first, and the estimate that was used."""
        results, surrogate = history.results, self._surrogate
        unresolved = np.vstack([history.pending, history.failed])
        posterior = surrogate.posterior(results, unresolved, estimate, rng)

        # The mark to beat is a posterior mean, so a lucky draw does not set it.
        top = np.argsort(-results.rewards, kind="stable")[:CONTENDERS]
        contenders = np.vstack([results.positions[top], unresolved])
        baseline = surrogate.inputs(contenders)
        means = posterior.mixture.marginals(baseline).mean
        order = np.argsort(-means[:, : len(top)].mean(0).cpu().numpy(), kind="stable")

        taken = np.vstack([results.positions, unresolved])
        best_f, t = means.amax(1, keepdim=True), len(taken) + 1
        situation = Situation(posterior.mixture, surrogate.features, best_f, baseline, t, rng)
        pending = history.pending
        if self._settings.noisy:
            taken, pending = history.failed, pending[:0]
        anchors = contenders[order[:ANCHORS]]
        candidates = Candidates(self._space, anchors, self._reach(posterior), taken, pending, rng)
        return rank(self._settings.policy, situation, candidates), posterior.estimate

    @isolated()
    def posterior(
        self, results: Results, estimate: Estimate | None, rng: np.random.Generator
    ) -> Posterior:
        """For reading: fitted to every result, with nothing pending."""
        return self._surrogate.posterior(
            results, results.positions[:0], estimate, rng, thorough=True
        )

    @isolated()
    def model(self, posterior: Posterior) -> Any:
        return posterior.mixture.model()

    @isolated()
    def moments(self, posterior: Posterior, positions: Array) -> tuple[Array, Array]:
        """The mean and variance on the model's scale, each `(s, m)`."""
        mean, variance = posterior.mixture.marginals(self._surrogate.inputs(positions))
        return mean.cpu().numpy(), variance.cpu().numpy()

    def _reach(self, posterior: Posterior) -> Array:
        draws = posterior.mixture.predictors[0].draws
        reach = np.ones(len(self._space.free))
        if isinstance(draws.kernel, Stationary):
            reach[self._surrogate.features.source] = draws.shape.mean(0).exp().cpu().numpy()
        return reach.clip(max=MAX_REACH)
