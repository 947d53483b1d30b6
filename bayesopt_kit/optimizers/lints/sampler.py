"""Thompson sampling: from the model's beliefs to choices, and to their probabilities."""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg.blas import daxpy, dnrm2

from bayesopt_kit.models.linear.backend import NUMPY, Backend, Rows
from bayesopt_kit.models.linear.fit import Fit
from bayesopt_kit.models.linear.threads import OneThread
from bayesopt_kit.models.linear.weights import predict_many
from bayesopt_kit.optimizers.lints.probabilities import chances_of_highest
from bayesopt_kit.space.axes import Array, Indices

# Every score keeps at least this much chance in it, so that ties fall at random.
LEAST_EXPLORATION = 1e-9
LEAST_VARIANCE = 1e-280
PRUNE_FROM = 50_000  # Numbers in the posterior. Below this, scoring every arm is quicker.
REVISITS = 0.05  # The share of the rounds that goes to neglected arms, while there are any.
SIMULATIONS = 2**14
# With shared weights, the deviation of a score whose features the model has had to leave out.
UNKNOWN_SCORE = 10.0


class Sampler(ABC):
    """Scores `k` arms under one fit.

    A round's context is `(d,)` or `(k, d)`, and many rounds' have a leading `n`.

    Attributes:
        normals: How many standard normal numbers a round takes.
    """

    normals: int

    def __init__(self, fit: Fit, arms: int, exploration: float, newcomers: Indices) -> None:
        self.fit, self.arms, self.newcomers = fit, arms, newcomers
        self.exploration = max(exploration, LEAST_EXPLORATION)
        self._features = np.append(fit.scaling.centre, fit.scaling.intercept)
        self._scaled = self._features[:-1]
        self._prepare()

    def features_of_one(self, context: Array) -> Array:
        """As the fit's `features`, for `(d,)`, in an array that the next call overwrites."""
        kernel, scaling, scaled = self.fit.kernel, self.fit.scaling, self._scaled
        unscaled = context if kernel is None else kernel.append_to(context)
        np.subtract(unscaled, scaling.centre, scaled)
        scaled *= scaling.stretch
        return self._features

    @abstractmethod
    def _prepare(self) -> None:
        """Set `normals`, and whatever else each round would work out again."""

    @abstractmethod
    def pick(self, context: Array, features: Array, noise: Array, offered: Indices | None) -> int:
        """One round's arm. Here and below, the noise is normal, times the exploration."""

    @abstractmethod
    def draw_many(self, contexts: Rows, blocks: Rows, noise: Rows, backend: Backend) -> Rows:
        """`(n, k)` scores, with the weights' `blocks` already on the backend's device."""

    @abstractmethod
    def _chances(self, context: Array, offered: Indices) -> Array:
        """That each offered arm's score is the highest."""

    def neglected(self, offered: Indices | None) -> Indices:
        """The offered arms that have had too few rounds to be judged. Greed neglects none."""
        (owed,) = (self.fit.owed > 0).nonzero()
        if self.exploration == LEAST_EXPLORATION:
            return owed[:0]
        return owed if offered is None else np.intersect1d(owed, offered)

    def probabilities(self, context: Array, offered: Indices) -> Array:
        chances = self._chances(context, offered)
        if len(neglected := self.neglected(offered)):
            revisits = REVISITS * np.isin(offered, neglected) / len(neglected)
            return (1 - REVISITS) * chances + revisits
        return chances

    def choose(
        self, contexts: Rows, offered: Indices, rng: np.random.Generator, backend: Backend
    ) -> Indices:
        """The index of each round's arm."""
        chosen = np.empty(len(contexts), np.intp)
        with backend.running():
            blocks, among = backend.put(self.fit.weights.blocks), backend.put(offered)
            for part in self._parts(len(contexts), backend):
                rows = backend.put(contexts[part])
                noise = self.exploration * backend.normal(rng, len(rows), self.normals)
                scores = self.draw_many(rows, blocks, noise, backend)
                chosen[part] = backend.get(scores[:, among].argmax(1))
        chosen = offered[chosen]
        if len(neglected := self.neglected(offered)):
            revisits = rng.random(len(chosen)) < REVISITS
            chosen[revisits] = rng.choice(neglected, revisits.sum())
        return chosen

    def predict(self, contexts: Array) -> tuple[Array, Array]:
        """The expected rewards' means and standard deviations `(n, k)`, in the rewards' units."""
        mean, variance = np.empty((2, len(contexts), self.arms))
        with OneThread():
            for part in self._parts(len(contexts), NUMPY):
                features = self.fit.features(contexts[part])
                mean[part], variance[part] = predict_many(self.fit.weights.blocks, features)
        unit = self.fit.scaling.reward_unit
        return self.fit.scaling.reward_centre + unit * mean, unit * np.sqrt(variance)

    def _parts(self, rounds: int, backend: Backend) -> list[slice]:
        step = max(backend.chunk // (self.arms * self.fit.weights.blocks.shape[1]), 64)
        return [slice(start, start + step) for start in range(0, rounds, step)]


class SeparateSampler(Sampler):
    """Each arm has its own weights, so its score is one independent normal number."""

    def _prepare(self) -> None:
        self.normals = self.arms
        blocks = self.fit.weights.blocks
        self._stacked, self._weight_means = blocks.reshape(-1, blocks.shape[2]), blocks[:, -1]
        self._images = np.empty(len(self._stacked))
        by_arm = self._images.reshape(len(blocks), -1)
        self._spreads = by_arm[:, :-1]
        self._scores = np.empty(self.arms)
        self._where_means = blocks.shape[2], blocks.shape[1]  # In the images: offset and stride.
        # Without an intercept, a context of zeros would tie all arms.
        self._plain = bool(self.fit.scaling.intercept) and not len(self.newcomers)
        self._worth_pruning = blocks.size >= PRUNE_FROM and not len(self.newcomers)

    def pick(self, context: Array, features: Array, noise: Array, offered: Indices | None) -> int:
        one_row = features.ndim == 1
        prune = self._worth_pruning and one_row and offered is None
        if prune and (arm := self._pick_by_bounds(features, noise)) is not None:
            return arm
        if one_row and self._plain:
            self._stacked.dot(features, self._images)
            scores = np.vecdot(self._spreads, self._spreads, self._scores)
            np.sqrt(scores, scores)
            scores *= noise
            scores = daxpy(self._images, scores, self.arms, 1.0, *self._where_means)  # Adds them.
        else:
            mean, std = self._beliefs(features, *self.fit.weights.predict_one(features))
            scores = mean + std * noise
        return _highest(scores, offered)

    def _pick_by_bounds(self, features: Array, noise: Array) -> int | None:
        """The same arm, from the few whose scores might be the highest; `None` if they are many."""
        weights, length = self.fit.weights, dnrm2(features)
        if not length:
            return None
        ceilings = np.maximum(noise, 0.0)
        ceilings *= weights.reach
        ceilings = daxpy(ceilings, self._weight_means @ features, self.arms, length)
        best, highest = 0, -math.inf
        for _ in range(self.arms // 4):
            arm = int(ceilings.argmax())
            if ceilings.item(arm) <= highest:
                return best
            image = weights.blocks[arm].dot(features)
            score = image.item(-1) + noise.item(arm) * dnrm2(image, len(features))
            if score > highest:
                best, highest = arm, score
            ceilings[arm] = -math.inf
        return None

    def draw_many(self, contexts: Rows, blocks: Rows, noise: Rows, backend: Backend) -> Rows:
        features = self.fit.features(contexts, backend)
        mean, variance = predict_many(blocks, features, backend)
        features = features[:, None] if features.ndim == 2 else features
        mean, std = self._beliefs(features, mean, variance, backend)
        return mean + std * noise

    def _chances(self, context: Array, offered: Indices) -> Array:
        features = self.fit.features(context)
        mean, std = self._beliefs(features, *self.fit.weights.predict_one(features))
        return chances_of_highest(mean[offered], self.exploration * std[offered])

    def _beliefs(
        self, features: Rows, mean: Rows, variance: Rows, backend: Backend = NUMPY
    ) -> tuple[Rows, Rows]:
        if len(self.newcomers):
            # As far as nothing is known of a newcomer here, it is taken to equal the leader.
            new = backend.put(self.newcomers)
            unknown = variance / (self.fit.weights.prior * (features * features).sum(-1))
            lead = backend.library.amax(mean, -1)[..., None] - mean
            mean[..., new] += (unknown * lead)[..., new]
        return mean, (variance + LEAST_VARIANCE) ** 0.5


class SharedSampler(Sampler):
    """One draw of the weights scores every arm's row."""

    def _prepare(self) -> None:
        self._block = self.fit.weights.blocks[0]
        self.normals = self._block.shape[1] + self.arms

    def pick(self, context: Array, features: Array, noise: Array, offered: Indices | None) -> int:
        return _highest(self._scores(context, features, self._block, noise, NUMPY), offered)

    def draw_many(self, contexts: Rows, blocks: Rows, noise: Rows, backend: Backend) -> Rows:
        features = self.fit.features(contexts, backend)
        return self._scores(contexts, features, blocks[0], noise, backend)

    def _chances(self, context: Array, offered: Indices) -> Array:
        """Simulated, since the scores are correlated. Each arm starts with a token win."""
        features, rng = self.fit.features(context), np.random.default_rng(0)
        wins = np.full(len(offered), 1 / len(offered))
        for _ in range(16):
            noise = rng.normal(0.0, self.exploration, (SIMULATIONS // 32, self.normals))
            for mirrored in (noise, -noise):
                scores = self._scores(context, features, self._block, mirrored, NUMPY)
                wins += np.bincount(scores[:, offered].argmax(1), minlength=len(offered))
        return wins / wins.sum()

    def predict(self, contexts: Array) -> tuple[Array, Array]:
        alone = SeparateSampler(self.fit, 1, self.exploration, self.newcomers)
        mean, std = alone.predict(contexts.reshape(len(contexts) * self.arms, contexts.shape[-1]))
        return mean.reshape(-1, self.arms), std.reshape(-1, self.arms)

    def _scores(
        self, contexts: Rows, features: Rows, block: Rows, noise: Rows, backend: Backend
    ) -> Rows:
        common, own = noise[..., : -self.arms], noise[..., -self.arms :]
        weights = block[-1] + common @ block[:-1]
        scores = (features @ weights[..., None])[..., 0]
        scores += own * (1e-13 * abs(scores) + LEAST_VARIANCE) / self.exploration
        if len(self.fit.dormant):
            scores += own * self.fit.wakes(contexts, backend) * UNKNOWN_SCORE
        return scores


def _highest(scores: Array, offered: Indices | None) -> int:
    return int(scores.argmax() if offered is None else offered[scores[offered].argmax()])
