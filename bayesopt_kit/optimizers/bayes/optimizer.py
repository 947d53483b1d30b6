"""Bayesian optimization by ask and tell."""

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesopt_kit.acquisition.ucb import UCB
from bayesopt_kit.errors import BayesOptKitWarning, InvalidInput, NoResults
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.bayes.history import Encoder, History
from bayesopt_kit.optimizers.bayes.settings import Settings
from bayesopt_kit.optimizers.unvisited import (
    check_not_exhausted,
    is_exhausted,
    is_new,
    random_new_point,
)
from bayesopt_kit.space import Params, Space, SpaceLike
from bayesopt_kit.space.axes import Array
from bayesopt_kit.space.features import Features
from bayesopt_kit.storage import Event, Storage
from bayesopt_kit.trial import Recommendation

if TYPE_CHECKING:
    from botorch.models.model import Model

    from bayesopt_kit.optimizers.bayes.engine import Engine
    from bayesopt_kit.optimizers.bayes.surrogate import Estimate, Posterior

START = 6  # Results before the model takes over.


class Prediction(NamedTuple):
    mean: Array
    std: Array


class BayesOpt(Optimizer):
    """Proposes the point that a Gaussian process of the results finds most promising.

    Args:
        acquisition: `"auto"` (which is `"ei"`), `"ucb"`, `"thompson"`, a `UCB`, or a function
            that builds a BoTorch acquisition function from the model.
        kernel: `"matern52"`, `"matern32"`, `"matern12"`, `"rbf"`, `"linear"`, `"select"` or a
            GPyTorch kernel.
        inference: `"auto"` (which is `"map"`), `"mle"` or `"average"`.
        noise: `"auto"` learns the level but never asks a point twice, `"learn"` expects noise
            and may, and a number is its known standard deviation.
        sparse: Whether to use a sparse variational GP. `"auto"` does in large studies.
        device: Where the model runs. It is not stored with the study.
    """

    policy = "BayesOpt"

    def __init__(
        self,
        space: SpaceLike,
        *,
        acquisition: Any = "auto",
        kernel: Any = "matern52",
        inference: str = "auto",
        noise: str | float = "auto",
        sparse: str | bool = "auto",
        device: Any = "cpu",
        direction: str = "minimize",
        seed: int | None = None,
        storage: Storage | None = None,
        name: str | None = None,
    ) -> None:
        self._settings = Settings(acquisition, kernel, inference, noise, sparse)
        self._device = device
        self._warned_of_fallback = False
        # What cannot work is refused now, not after the first hours of trials.
        space = Space.of(space)
        Features(space)
        if device != "cpu" or not isinstance(kernel, str):
            self._new_engine(space)
        super().__init__(space, direction=direction, seed=seed, storage=storage, name=name)

    @property
    def model(self) -> "Model":
        """A new BoTorch model of the results, on the scale of `docs/gaussian-processes.md`."""
        with self._reading():
            return self._engine().model(self._posterior()[1])

    def predict(self, points: Iterable[Mapping[str, Any]]) -> Prediction:
        """The mean and standard deviation of the true value at each point, in the user's units."""
        rows = [self.space.encode(self.space.coerce(point)) for point in points]
        positions = np.reshape(rows, (len(rows), len(self.space.free)))
        for row, column in np.argwhere(~np.isfinite(positions))[:1]:
            raise InvalidInput(f"point {row}: {self.space.free[column].label} is off its scale")
        with self._reading():
            _, posterior = self._posterior()
            reward, std = posterior.warp.rewards(*self._engine().moments(posterior, positions))
            return Prediction(self._ledger.sign * reward, std)

    def recommend(self) -> Recommendation:
        """Of the points tried, the one that the model holds best, however lucky another was."""
        with self._reading():
            if self._ledger.best() is None or not self.space.free:
                return super().recommend()
            history, posterior = self._posterior()
            if self._settings.noise == 0 and not (history.results.stds > 0).any():
                return super().recommend()
            inside = [row for row, trial in enumerate(history.done) if not trial.outside]
            mean, _ = self._engine().moments(posterior, history.results.positions[inside])
            chosen = history.done[inside[mean.mean(0).argmax()]]
            (value,), (std,) = self.predict([chosen.params])
            return Recommendation(chosen.params, float(value), float(std))

    def _options(self) -> dict[str, Any]:
        return self._settings.describe()

    def _reset(self) -> None:
        super()._reset()
        self._encoder = Encoder(self._ledger)
        self._estimate: Estimate | None = None
        self._loaded_engine: Engine | None = None
        self._last_read: tuple[object, Posterior] | None = None

    def _restore(self, state: Any) -> None:
        self._estimate = state

    def _prepare(self) -> None:
        if self._log is not None and self._ledger.next_id >= START:
            self._engine()

    def _engine(self) -> "Engine":
        if self._loaded_engine is None:
            self._loaded_engine = self._new_engine(self.space)
        return self._loaded_engine

    def _new_engine(self, space: Space) -> "Engine":
        from bayesopt_kit.optimizers.bayes.engine import Engine  # Loads torch.

        return Engine(space, self._settings, self._device)

    def _posterior(self) -> tuple[History, "Posterior"]:
        self._check_options_restored()
        history = self._encoder.history()
        results = history.results
        if not len(results) or not self.space.free:
            raise NoResults("there is no model yet: it needs a result, and a parameter that varies")
        state = (len(results), results.revisions)
        if self._last_read is None or self._last_read[0] != state:
            rng = np.random.default_rng([self.seed, *state])
            self._last_read = state, self._engine().posterior(results, self._estimate, rng)
        return history, self._last_read[1]

    def _propose(self) -> Event:
        if not self._settings.noisy:
            check_not_exhausted(self._ledger)
        rng = self._rng()
        if self._ledger.proposals == 0 and (self.space.defaults or not self._ledger.trials):
            first = self.space.first_point(rng)
            if is_new(self._ledger, first):
                return {"params": first, "origin": "default" if self.space.defaults else "centre"}

        history = self._encoder.history()
        rewards = history.results.rewards
        if len(rewards) < START or rewards.min() == rewards.max() or not self.space.free:
            return self._first_allowed(self._start_design(rng), "start", rng)
        engine = self._engine()
        try:
            ranked, estimate = engine.propose(history, self._estimate, rng)
        except engine.NUMERICAL_ERRORS as error:
            return self._fall_back(error, rng)
        if estimate is not self._estimate:
            self._snapshot(estimate)
        policy = self._settings.policy
        origin = (
            policy if isinstance(policy, str) else "ucb" if isinstance(policy, UCB) else "custom"
        )
        return self._first_allowed(ranked, origin, rng)

    def _start_design(self, rng: np.random.Generator) -> Array:
        """The next row of a run of Latin hypercubes, `(1, d)`."""
        size, dimensions = START - 1, len(self.space.free)
        block, row = divmod(max(self._ledger.proposals - 1, 0), size)
        strata = np.random.default_rng([self.seed, block, 1]).random((size, dimensions)).argsort(0)
        return (strata[row] + rng.random((1, dimensions))) / size

    def _first_allowed(self, positions: Array, origin: str, rng: np.random.Generator) -> Event:
        may_repeat = self._settings.noisy and origin != "start"
        for position in positions:
            params = self.space.decode(position.tolist())
            if may_repeat or is_new(self._ledger, params):
                return {"params": params, "origin": origin}
        return {"params": self._any_point(rng), "origin": "random"}

    def _any_point(self, rng: np.random.Generator) -> Params:
        if is_exhausted(self._ledger):  # Only a noisy study gets this far.
            return self.space.decode(rng.random(len(self.space.free)).tolist())
        return random_new_point(self._ledger, rng)

    def _fall_back(self, error: Exception, rng: np.random.Generator) -> Event:
        cause = f"{type(error).__name__}: {error}"
        if not self._warned_of_fallback:
            self._warned_of_fallback = True
            message = f"the model failed ({cause}), so this trial is a random point"
            warnings.warn(message, BayesOptKitWarning, stacklevel=5)
        return {"params": self._any_point(rng), "origin": f"fallback ({cause})"}
