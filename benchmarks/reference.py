"""A plain GP search that is about level with HEBO on the real grids, and stands in for it.

HEBO itself takes minutes a run and needs an old NumPy. This has a Matérn 5/2 kernel with
log-normal priors, refitted at every ask; log-EI; six start points, the first at the centre; and
the warp -log(gap + the gaps' lower quartile). It shares only the space with `BayesOpt`.
"""

from typing import Any

import numpy as np
from scipy import linalg, optimize, special
from scipy.spatial.distance import cdist

import bayesopt_kit as bk
from bayesopt_kit.space.features import Features

START = 6


def matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel, and minus twice its derivative in the squared distance."""
    t = 5**0.5 * cdist(a, b)
    decay = np.exp(-t)
    return (1 + t + t * t / 3) * decay, 5 / 3 * (1 + t) * decay


class Reference(bk.Optimizer):
    """Its theta holds the logs of the length scales, the signal variance and the noise's."""

    policy = "Reference"
    theta: np.ndarray | None = None

    def _propose(self) -> dict[str, Any]:
        space, rng = self.space, self._rng()
        done = [trial for trial in self._ledger.trials.values() if trial.state == "done"]
        if len(done) < START:
            anywhere = space.decode(rng.random(len(space)).tolist())
            return {"params": anywhere if done else space.first_point(rng), "origin": "start"}

        tried, features = np.array([space.encode(t.params) for t in done]), Features(space)
        gaps = np.array([trial.value for trial in done])
        gaps -= gaps.min()
        y = -np.log(gaps + (np.quantile(gaps, 0.25) or gaps[gaps > 0].min(initial=1.0)))
        x, y = features(tried), (y - y.mean()) / (y.std() or 1.0)
        *lengths, signal, noise = np.exp(self._fit(x, y))
        x = x / lengths
        root = np.linalg.cholesky(signal * matern(x, x)[0] + noise * np.eye(len(y)))
        whitener = linalg.solve_triangular(root, np.eye(len(y)), lower=True)

        def log_ei(positions: np.ndarray) -> np.ndarray:
            cross = signal * matern(features(positions) / lengths, x)[0] @ whitener.T
            std = np.sqrt(np.maximum(signal - (cross**2).sum(1), 1e-12))
            z = ((cross @ (whitener @ y) - y.max()) / std).clip(-1e3, 20)
            tail = np.log1p(z * (np.pi / 2) ** 0.5 * special.erfcx(-z / 2**0.5))
            repeated = cdist(positions, tried).min(1) < 1e-9
            return np.where(repeated, -np.inf, np.log(std) - z * z / 2 + tail)

        def around(centres: np.ndarray, count: int, radius: float) -> np.ndarray:
            origins = centres[rng.integers(len(centres), size=count)]
            moved = origins + radius * rng.standard_normal(origins.shape)
            # A short step cannot change a discrete value, so those are also drawn afresh.
            finite = np.array([axis.size < np.inf for axis in space.free])
            redrawn = finite & (rng.random(origins.shape) < 1 / len(space))
            return space.snap(np.where(redrawn, rng.random(origins.shape), moved.clip(0, 1)))

        uniform = space.snap(rng.random((256, len(space))))
        positions = np.vstack([uniform, around(tried[np.argsort(-y)[:4]], 256, 0.1)])
        scores = log_ei(positions)
        for radius in 0.1 * 0.5 ** np.arange(5):
            closer = around(positions[np.argsort(-scores)[:4]], 128, radius)
            positions, scores = np.vstack([positions, closer]), np.append(scores, log_ei(closer))
        return {"params": space.decode(positions[scores.argmax()].tolist()), "origin": "ei"}

    def _fit(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        centre = np.array([np.log(0.5 * len(self.space) ** 0.5)] * x.shape[1] + [0.0, -7.0])
        spread = np.array([1.0] * x.shape[1] + [1.0, 2.0])

        def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
            scaled, (signal, noise) = x * np.exp(-theta[:-2]), np.exp(theta[-2:])
            gram, slope = matern(scaled, scaled)
            factor = linalg.cho_factor(signal * gram + noise * np.eye(len(y)))
            precision = linalg.cho_solve(factor, np.eye(len(y)))
            pull = np.outer(precision @ y, precision @ y) - precision
            weights, offset = signal * pull * slope, (theta - centre) / spread
            lengths = (scaled * (weights.sum(1)[:, None] * scaled - weights @ scaled)).sum(0)
            gradient = [*lengths, signal * (pull * gram).sum() / 2, noise * pull.trace() / 2]
            value = (y @ precision @ y + offset @ offset) / 2 + np.log(factor[0].diagonal()).sum()
            return value, offset / spread - gradient

        start = centre if self.theta is None else self.theta
        bounds = [(-7, 7)] * (len(centre) - 1) + [(-13, 2)]
        self.theta = optimize.minimize(
            loss, start, jac=True, bounds=bounds, options={"maxiter": 30, "gtol": 0.05}
        ).x
        return self.theta
