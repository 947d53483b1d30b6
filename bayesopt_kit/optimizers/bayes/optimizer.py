"""Bayesian optimization by ask and tell."""

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from bayesopt_kit.errors import BayesOptKitWarning, InvalidInput, NoResults, SpaceExhausted
from bayesopt_kit.ledger import Ledger
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.bayes.history import Encoder, History
from bayesopt_kit.optimizers.bayes.settings import Settings
from bayesopt_kit.optimizers.bayes.start import (
    design_point,
    has_new_choice,
    preferred_points,
    start_size,
)
from bayesopt_kit.optimizers.unvisited import check_not_exhausted, is_available, random_new_point
from bayesopt_kit.space import Params, Space, SpaceLike
from bayesopt_kit.space.axes import Array
from bayesopt_kit.space.features import Features
from bayesopt_kit.storage import Event
from bayesopt_kit.study import ABILITIES, StudyOptions
from bayesopt_kit.trial import Recommendation

if TYPE_CHECKING:
    from botorch.models.model import Model

    from bayesopt_kit.optimizers.bayes.engine import Engine, Estimates
    from bayesopt_kit.optimizers.bayes.surrogate import Posterior


class Prediction(NamedTuple):
    mean: Array
    std: Array


class BayesOpt(Optimizer):
    """Proposes the point that a Gaussian process of the results finds most promising.

    Args:
        acquisition: `"auto"`, `"ei"`, `"ucb"`, `"thompson"`, a `UCB`, or a function
            that builds a BoTorch acquisition function from the model.
        kernel: `"auto"`, `"matern52"`, `"matern32"`, `"matern12"`, `"rbf"`, `"linear"`,
            `"select"` or a GPyTorch kernel.
        inference: `"auto"` (which is `"map"`), `"mle"` or `"average"`.
        noise: `"auto"` learns the level but never asks a point twice, `"learn"` expects noise
            and may, and a number is its known standard deviation.
        sparse: Whether to use a sparse variational GP. `"auto"` does in large studies.
        device: Where the model runs. It is not stored with the study.
    """

    policy = "BayesOpt"
    abilities = ABILITIES

    def __init__(
        self,
        space: SpaceLike,
        *,
        acquisition: Any = "auto",
        kernel: Any = "auto",
        inference: str = "auto",
        noise: str | float = "auto",
        sparse: str | bool = "auto",
        device: Any = "cpu",
        **study: Unpack[StudyOptions],
    ) -> None:
        self._settings = Settings(acquisition, kernel, inference, noise, sparse)
        if isinstance(direction := study.get("direction"), Mapping) and len(direction) > 1:
            self._settings.check_for_several_objectives()
        self._device = device
        self._warned_of_fallback = False
        super().__init__(space, **study)

    @property
    def model(self) -> "Model":
        """A new BoTorch model of the results, on the scale of `docs/gaussian-processes.md`."""
        with self._reading():
            return self._engine().model(self._posteriors()[1])

    def predict(self, points: Iterable[Mapping[str, Any]]) -> Prediction:
        """The mean and standard deviation of the true value at each point, in the user's units.

        Each is `(m,)`, or `(m, objectives)` if there are several.
        """
        if isinstance(points, Mapping):
            raise InvalidInput("predict takes a list of points, even for one")
        with self._reading():
            rows = [self.space.encode(self.space.coerce(point)) for point in points]
            positions = np.reshape(rows, (len(rows), len(self.space.free)))
            for row, column in np.argwhere(~np.isfinite(positions))[:1]:
                raise InvalidInput(f"point {row}: {self.space.free[column].label} is off its scale")
            moments = [
                posterior.warp.rewards(*self._engine().moments(posterior, positions))
                for posterior in self._posteriors()[1]
            ]
        rewards, std = np.transpose(moments, (1, 2, 0))
        mean = rewards * list(self._goal.signs.values())
        return Prediction(mean, std) if len(moments) > 1 else Prediction(mean[:, 0], std[:, 0])

    def recommend(self) -> Recommendation:
        """Of the points tried, the one whose posterior mean is best, less a deviation."""
        with self._reading():
            if self._ledger.best() is None or not self.space.free or len(self._goal.signs) > 1:
                return super().recommend()
            history, (posterior,) = self._posteriors()
            if self._settings.noise == 0 and not (history.first.stds > 0).any():
                return super().recommend()
            mean, variance = self._engine().moments(
                posterior, history.first.positions[history.eligible]
            )
            assured = mean.mean(0) - np.sqrt(variance.mean(0) + mean.var(0))
            row = assured.argmax()
            params = self.space.own_part(history.done[history.eligible[row]].params)
            (reward,), (std,) = posterior.warp.rewards(mean[:, [row]], variance[:, [row]])
            sign = self._goal.signs[self._goal.first]
            return Recommendation(params, float(sign * reward), float(std))

    def _check_space(self, space: Space) -> None:
        """What cannot work is refused now, not after the first hours of trials."""
        Features(space)
        if self._device != "cpu" or not isinstance(self._settings.kernel, str):
            self._new_engine(space, [])

    def _options(self) -> dict[str, Any]:
        return self._settings.describe()

    def _reset(self) -> None:
        super()._reset()
        self._estimates: Estimates = {}
        self._cache = _Cache(self._ledger)

    def _restore(self, state: Any) -> None:
        self._estimates = state

    def _prepare(self) -> None:
        if self._log is not None and self._ledger.next_id >= start_size(self._ledger):
            with self._lock:
                self._engine()

    def _cached(self) -> "_Cache":
        ledger = self._ledger
        if self._cache.space is not ledger.space or self._cache.related is not ledger.related:
            self._cache = _Cache(ledger)
        return self._cache

    def _engine(self) -> "Engine":
        cache = self._cached()
        cache.engine = cache.engine or self._new_engine(
            self.space, [*self._ledger.earlier, *cache.related]
        )
        return cache.engine

    def _new_engine(self, space: Space, related: list[dict[str, Any]]) -> "Engine":
        from bayesopt_kit.optimizers.bayes.engine import Engine  # Loads torch.

        return Engine(space, self._settings, self._device, related)

    def _posteriors(self) -> tuple[History, list["Posterior"]]:
        self._check_options_restored()
        cache = self._cached()
        history = cache.encoder.history()
        if not history.done or not self.space.free:
            raise NoResults("there is no model yet: it needs a result, and a parameter that varies")
        state = (history.first.version, history.first.rewards.tobytes())
        if cache.read_at != state:
            cache.posteriors = self._engine().posteriors(history, self._estimates, self.seed)
            cache.read_at = state
        return history, cache.posteriors

    def _propose(self) -> Event:
        ledger, rng = self._ledger, self._rng()
        if not self._settings.noisy:
            check_not_exhausted(ledger)
        for params, origin in preferred_points(ledger, rng):
            if is_available(ledger, params):
                return {"params": params, "origin": origin}

        history = self._cached().encoder.history()
        if not (self.space.free and history.is_informative(start_size(ledger))):
            params = design_point(ledger, self.seed, rng)
            return {
                "params": params if is_available(ledger, params) else self._any_point(rng),
                "origin": "start",
            }
        engine = self._engine()
        acquisition, origin = self._settings.policy(ledger.proposals, len(self._goal.signs))
        try:
            ranked, estimates = engine.propose(
                acquisition, history, self._estimates, rng, has_new_choice(ledger)
            )
        except engine.NUMERICAL_ERRORS as error:
            return self._fall_back(error, rng)
        if any(estimate is not self._estimates.get(key) for key, estimate in estimates.items()):
            self._snapshot(estimates)
        for position in ranked:
            params = self.space.decode(position.tolist())
            if self.space.obeys(params) if self._settings.noisy else is_available(ledger, params):
                return {"params": params, "origin": origin}
        return {"params": self._any_point(rng), "origin": "random"}

    def _any_point(self, rng: np.random.Generator) -> Params:
        try:
            return random_new_point(self._ledger, rng)
        except SpaceExhausted:
            if not self._settings.noisy:
                raise
            return next(params for params in self.space.walk(rng) if self.space.obeys(params))

    def _fall_back(self, error: Exception, rng: np.random.Generator) -> Event:
        cause = f"{type(error).__name__}: {error}"
        if not self._warned_of_fallback:
            self._warned_of_fallback = True
            message = f"the model failed ({cause}), so this trial is a random point"
            warnings.warn(message, BayesOptKitWarning, stacklevel=5)
        return {"params": self._any_point(rng), "origin": f"fallback ({cause})"}


class _Cache:
    """All that is derived from the space and the related studies, and is dropped with them."""

    def __init__(self, ledger: Ledger) -> None:
        self.space, self.related, self.encoder = ledger.space, ledger.related, Encoder(ledger)
        self.engine: Engine | None = None
        self.posteriors: list[Posterior] = []
        self.read_at: object = None
