"""All of BayesOpt that needs torch: from a history to proposals and predictions."""

from typing import Any

import numpy as np
import torch
from botorch.exceptions import ModelFittingError
from botorch.models import ModelList
from linear_operator.utils.errors import NanError, NotPSDError

from bayesopt_kit.acquisition.candidates import Candidates
from bayesopt_kit.acquisition.functions import Situation, log_feasibility, rank
from bayesopt_kit.acquisition.hypervolume import MAX_FRONT, MAX_OBJECTIVES
from bayesopt_kit.goal import undominated
from bayesopt_kit.models.kernels import Stationary
from bayesopt_kit.models.runtime import isolated, resolve_device
from bayesopt_kit.optimizers.bayes.history import History, Results
from bayesopt_kit.optimizers.bayes.settings import Settings
from bayesopt_kit.optimizers.bayes.success import success_score
from bayesopt_kit.optimizers.bayes.surrogate import Estimate, Posterior, Surrogate
from bayesopt_kit.optimizers.bayes.transfer import Transfer
from bayesopt_kit.space import Space
from bayesopt_kit.space.axes import Array
from bayesopt_kit.space.features import Features

CONTENDERS, ANCHORS = 32, 4
MAX_REACH = 2.0
VAGUE_BELOW = 40  # With fewer results, the model is too vague to repay a closer search.

# For each GP, by "objective <name>", "margin <name>" or "success".
Estimates = dict[str, Estimate]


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
    def __init__(
        self, space: Space, settings: Settings, device: Any, related: list[dict[str, Any]]
    ) -> None:
        self._space, self._settings = space, settings
        self._features = features = Features(space)
        self._device = device = resolve_device(device)
        self._surrogate = Surrogate(features, settings, device)
        plain = Settings(kernel="matern52", sparse=settings.sparse)
        self._margins = Surrogate(features, plain, device, warp=False)
        self._transfer = Transfer(space, related, Surrogate(features, Settings(), device))

    @isolated()
    def propose(
        self,
        acquisition: Any,
        history: History,
        estimates: Estimates,
        rng: np.random.Generator,
        favoured: Any,
    ) -> tuple[Array, Estimates]:
        """Positions, the most promising first, and the estimates that were used."""
        estimates = estimates.copy()

        def condition(
            surrogate: Surrogate, key: str, results: Results, pending: Array
        ) -> Posterior:
            posterior = surrogate.posterior(results, pending, estimates.get(key), rng)
            estimates[key] = posterior.estimate
            return posterior

        names = list(history.objectives)
        if len(names) > MAX_OBJECTIVES:
            names = rng.choice(names, MAX_OBJECTIVES, replace=False).tolist()
        # Like a pending point, a failed one has nothing more to reveal.
        unresolved = np.vstack([history.pending, history.failed])
        objectives = [
            condition(self._surrogate, f"objective {name}", history.objectives[name], unresolved)
            for name in names
        ]
        # Until a point is feasible only the margins steer, so they must spread out a batch.
        has_feasible = any(trial.feasible for trial in history.done)
        believed = unresolved[:0] if has_feasible else unresolved
        margins = [
            condition(self._margins, f"margin {name}", results, believed)
            for name, results in history.margins.items()
        ]
        feasibility = [log_feasibility(m.mixture, m.warp.target(0.0)) for m in margins]
        if len(history.success):
            log_success, estimates["success"] = success_score(
                self._features, history.success, estimates.get("success"), self._device
            )
            feasibility.append(log_success)

        # The mark to beat is made of posterior means, so a lucky draw does not set it.
        contenders = self._contenders(history, names, rng)
        baseline = self._surrogate.inputs(np.vstack([contenders, history.pending]))
        means = objectives[0].mixture.marginals(baseline).mean
        anchors = contenders
        if len(names) == 1:
            merit = means[:, : len(contenders)].mean(0).cpu().numpy()
            anchors = contenders[np.argsort(-merit, kind="stable")[:ANCHORS]]

        taken, pending = np.vstack([history.first.positions, unresolved]), history.pending
        situation = Situation(
            mixtures=[posterior.mixture for posterior in objectives],
            features=self._features,
            baseline=baseline,
            best_f=means.amax(1, keepdim=True),
            feasibility=feasibility,
            has_feasible=has_feasible,
            advice=self._transfer.advice(history.first),
            t=len(taken) + 1,
            rng=rng,
        )
        if self._settings.noisy:
            taken, pending = history.failed, pending[:0]
        reach = self._reach(objectives[0])
        rounds = 1 if len(history.first) < VAGUE_BELOW else 2
        candidates = Candidates(self._space, anchors, reach, taken, pending, rng, rounds, favoured)
        return rank(acquisition, situation, candidates), estimates

    @isolated()
    def posteriors(self, history: History, estimates: Estimates, seed: int) -> list[Posterior]:
        """For reading: each objective's, fitted to every result, with nothing pending."""
        rng, nothing = np.random.default_rng(seed), history.pending[:0]
        return [
            self._surrogate.posterior(
                results, nothing, estimates.get(f"objective {name}"), rng, True
            )
            for name, results in history.objectives.items()
        ]

    @isolated()
    def model(self, posteriors: list[Posterior]) -> Any:
        models = [posterior.mixture.model() for posterior in posteriors]
        return models[0] if len(models) == 1 else ModelList(*models)

    @isolated()
    def moments(self, posterior: Posterior, positions: Array) -> tuple[Array, Array]:
        """The mean and variance on the model's scale, each `(s, m)`."""
        mean, variance = posterior.mixture.marginals(self._surrogate.inputs(positions))
        return mean.cpu().numpy(), variance.cpu().numpy()

    def _contenders(self, history: History, names: list[str], rng: np.random.Generator) -> Array:
        """The positions of the best results, or of the front in random order."""
        rows = np.array(history.eligible or range(len(history.done)))
        rewards = np.transpose([history.objectives[name].rewards[rows] for name in names])
        if len(names) == 1:
            best = np.argsort(-rewards[:, 0], kind="stable")[:CONTENDERS]
        else:
            best = rng.permutation(undominated(rewards))[:MAX_FRONT]
        return history.first.positions[rows[best]]

    def _reach(self, posterior: Posterior) -> Array:
        draws = posterior.mixture.predictors[0].draws
        reach = np.ones(len(self._space.free))
        if isinstance(draws.kernel, Stationary):
            lengthscales = draws.shape[:, : draws.kernel.columns].mean(0).exp()
            reach[self._features.source] = lengthscales.cpu().numpy()
        return reach.clip(max=MAX_REACH)
