"""From a context to the features that the weights act on."""

import math
from dataclasses import dataclass

import numpy as np

from bayesopt_kit.models.linear.backend import NUMPY, Backend, Rows
from bayesopt_kit.models.linear.moments import Moments
from bayesopt_kit.space.axes import Array

LANDMARKS = 256
# Before any data, the deviations of the parts of a reward.
KERNEL_WEIGHT = 2.0  # Over that of the linear part.
INTERCEPT_WEIGHT = 0.4  # Over that of the two together.
BANDWIDTH = 0.7  # The length scale, over the typical distance of a context from their centre.


@dataclass(frozen=True)
class KernelFeatures:
    """Nyström features, whose inner products approximate a Gaussian kernel.

    Attributes:
        centre, stretch: `(d,)`; they map a context to where the length scale is 1.
        landmarks: `(LANDMARKS, d)`, so mapped.
        whitening: `(LANDMARKS, LANDMARKS)`, an inverse root of the landmarks' kernel matrix.
    """

    centre: Array
    stretch: Array
    landmarks: Array
    whitening: Array

    @classmethod
    def around(cls, contexts: Array) -> "KernelFeatures":
        """Take the scales and the landmarks from `(n, d)` contexts, of which there may be none."""
        width = contexts.shape[1]
        moments = Moments.empty(1, width + 1)
        if len(contexts):
            moments.add_rows(0, contexts.copy(), np.zeros(len(contexts)))
        centre, spread = (column[:-1] for column in moments.pooled())
        stretch = _inverse_spread(centre, spread)
        stretch /= BANDWIDTH * np.sqrt(np.count_nonzero(stretch) or 1)
        landmarks, whitening = np.zeros((LANDMARKS, width)), np.zeros((LANDMARKS, LANDMARKS))
        distinct = np.unique((contexts - centre) * stretch, axis=0)
        if count := min(len(distinct), LANDMARKS):
            chosen = landmarks[:count] = distinct[np.arange(count) * len(distinct) // count]
            kernel = _gaussian(chosen, chosen, np) + 1e-6 * np.eye(count)
            whitening[:count, :count] = np.linalg.inv(np.linalg.cholesky(kernel)).T
        return cls(centre, stretch, landmarks, whitening)

    def append_to(self, contexts: Rows, backend: Backend = NUMPY) -> Rows:
        """`(..., d)` to `(..., d + LANDMARKS)`. Columns added since `around` are passed over."""
        put, library = backend.put, backend.library
        points = (contexts[..., : len(self.centre)] - put(self.centre)) * put(self.stretch)
        features = _gaussian(points, put(self.landmarks), library) @ put(self.whitening)
        return library.concatenate([contexts, features], axis=-1)


@dataclass(frozen=True)
class Scaling:
    """Maps features to `(features - centre) * stretch`, followed by the constant `intercept`.

    Rewards are mapped to `(reward - reward_centre) / reward_unit`.
    """

    centre: Array
    stretch: Array
    intercept: float
    reward_centre: float = 0.0
    reward_unit: float = 1.0

    @classmethod
    def identity(cls, size: int) -> "Scaling":
        """With no features at all, the intercept stands in for them."""
        return cls(np.zeros(size), np.ones(size), intercept=0.0 if size else 1.0)

    @classmethod
    def standardizing(cls, moments: Moments, width: int) -> "Scaling":
        """Features after the first `width` are a kernel's. What has not varied is left out.

        Rewards that have not varied get a unit of zero, for the caller to replace.
        """
        centre, spread = moments.pooled()
        stretch = _inverse_spread(centre, spread)
        reward_unit = spread.item(-1) if stretch[-1] else 0.0
        size = math.sqrt(np.count_nonzero(stretch[:width]) or 1)
        stretch[width:] = kernel_size = KERNEL_WEIGHT * size * (len(stretch) > width + 1)
        intercept = INTERCEPT_WEIGHT * math.hypot(size, kernel_size)
        return cls(centre[:-1], stretch[:-1], intercept, centre.item(-1), reward_unit)

    def apply(self, features: Rows, backend: Backend = NUMPY) -> Rows:
        """`(..., p - 1)` to `(..., p)`."""
        scaled = backend.empty((*features.shape[:-1], len(self.centre) + 1))
        scaled[..., :-1] = (features - backend.put(self.centre)) * backend.put(self.stretch)
        scaled[..., -1] = self.intercept
        return scaled

    def products(self, moments: Moments) -> tuple[Array, Array, Array]:
        """Each group's scaled sums: ΦᵀΦ `(k, p, p)`, Φᵀy `(k, p)` and yᵀy `(k,)`."""
        stretch = np.append(self.stretch, 1 / self.reward_unit)
        means = (moments.means - np.append(self.centre, self.reward_centre)) * stretch
        sums = moments.counts[:, None] * means
        gram = moments.scatter * np.outer(stretch, stretch)
        gram += sums[:, :, None] * means[:, None, :]
        # The reward's row and column make way for the intercept's.
        cross, squares = gram[:, -1].copy(), gram[:, -1, -1].copy()
        cross[:, -1] = self.intercept * sums[:, -1]
        sums[:, -1] = self.intercept * moments.counts
        gram[:, -1] = gram[:, :, -1] = self.intercept * sums
        return gram, cross, squares

    def to_raw(self) -> Array:
        """The `(p, p)` matrix that turns scaled weights into those of the features and of 1."""
        matrix = np.diag(np.append(self.stretch, self.intercept))
        matrix[-1, :-1] = -self.centre * self.stretch
        return self.reward_unit * matrix


def _inverse_spread(centre: Array, spread: Array) -> Array:
    """Zero for a column that varies by no more than rounding."""
    varies = spread > np.maximum(1e-15 * np.abs(centre), 1e-150)
    return varies / np.where(varies, spread, 1.0)


def _gaussian(points: Rows, landmarks: Rows, library: Rows) -> Rows:
    lengths = (points * points).sum(-1)[..., None] + (landmarks * landmarks).sum(-1)
    return library.exp(points @ landmarks.T - lengths / 2)
