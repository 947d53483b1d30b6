"""The linear GP's posterior in weight space, which each round reads and updates."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from bayesopt_kit.models.linear.backend import NUMPY, Backend, Rows
from bayesopt_kit.space.axes import Array


@dataclass
class Weights:
    """For each of `k` groups, a normal distribution over `p` weights.

    Attributes:
        blocks: `(k, p + 1, p)`: a root R of the covariance RᵀR, with the mean below it. One
            product with a round's features thus gives every arm's mean and deviation.
        noise: The variance of a reward about its mean.
        prior: The variance of a weight before any data.
        reach: `(k,)`, bounds on the standard deviation at features of length 1. Updates only
            narrow a distribution, so they stay true.
    """

    blocks: Array
    noise: float
    prior: float
    reach: Array

    @classmethod
    def given(cls, gram: Array, cross: Array, noise: float, prior: float) -> "Weights":
        """Condition on ΦᵀΦ `(k, p, p)`, which is overwritten, and Φᵀy `(k, p)`."""
        groups, size = cross.shape
        diagonals = np.einsum("kii->ki", gram)
        diagonals += noise / prior
        blocks = np.empty((groups, size + 1, size))
        for block, precision, summed in zip(blocks, gram, cross, strict=True):
            root = _inverse_root(precision)
            np.multiply(root, math.sqrt(noise), out=block[:-1])
            block[-1] = root.dot(summed).dot(root)
        return cls(blocks, noise, prior, _reach(blocks, prior))

    def update(self, group: int, features: Array, reward: float) -> None:
        """Potter's update, which keeps the covariance positive whatever the rounding."""
        block = self.blocks[group]
        image = block.dot(features)
        error, image[-1] = reward - image.item(-1), 0.0  # What is left is the root's part.
        variance = blas.ddot(image, image) + self.noise
        gain = image.dot(block)
        shrink = variance + math.sqrt(variance) * math.sqrt(self.noise)
        image[-1] = -error * (shrink / variance)
        blas.dger(-1 / shrink, gain, image, 1, 1, block.T, 1, 1, 1)  # In place.

    def add_group(self) -> None:
        block = math.sqrt(self.prior) * np.eye(*self.blocks.shape[1:])
        self.blocks = np.concatenate([self.blocks, block[None]])
        self.reach = np.append(self.reach, math.sqrt(self.prior))

    def insert_weights(self, places: list[int]) -> None:
        """Add weights, next to each other, of which nothing is known."""
        blocks = np.insert(np.insert(self.blocks, places, 0.0, axis=1), places, 0.0, axis=2)
        new = places[0] + np.arange(len(places))
        blocks[:, new, new] = math.sqrt(self.prior)
        self.blocks = np.ascontiguousarray(blocks)
        self.reach = np.full(len(blocks), math.sqrt(self.prior))

    def predict_one(self, features: Array) -> tuple[Array, Array]:
        """Every group's mean and variance `(k,)`, at `(p,)` features or at its own row of them."""
        blocks = self.blocks
        if features.ndim == 1:
            images = blocks.reshape(-1, len(features)).dot(features).reshape(len(blocks), -1)
        else:
            images = (blocks @ features[:, :, None])[:, :, 0]
        spreads = images[:, :-1]
        return images[:, -1], np.vecdot(spreads, spreads)


def predict_many(blocks: Rows, features: Rows, backend: Backend = NUMPY) -> tuple[Rows, Rows]:
    """Means and variances `(n, k)` at `(n, p)` or `(n, k, p)` features."""
    groups, _, size = blocks.shape
    if features.ndim == 2:
        images = (features @ blocks.reshape(-1, size).T).reshape(-1, groups, size + 1)
    else:
        images = (features.swapaxes(0, 1) @ blocks.mT).swapaxes(0, 1)
    spreads = images[..., :-1]
    return images[..., -1], backend.library.linalg.vecdot(spreads, spreads)


def _reach(blocks: Array, prior: float) -> Array:
    """A covariance's largest eigenvalue is at most the prior's, and at most its Frobenius norm."""
    roots = blocks[:, :-1] / math.sqrt(prior)
    norms = np.array([blas.dnrm2((root.T @ root).ravel()) for root in roots])
    return np.sqrt(prior * norms.clip(max=1.0))


def _inverse_root(precision: Array) -> Array:
    """The inverse of the Cholesky factor. Rounding can leave collinear features with none."""
    jitter = 1e-15
    factor, failed = lapack.dpotrf(precision.T, lower=True)
    while failed and jitter < 1:
        jitter *= 100
        factor, failed = lapack.dpotrf(precision + jitter * np.diag(precision.diagonal()), True)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
