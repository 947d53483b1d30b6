"""The GP's textbook formulas in NumPy, sharing no code with the package."""

import numpy as np
from scipy import special, stats

NU = {"matern52": 2.5, "matern32": 1.5, "matern12": 0.5}
KERNELS = [*NU, "rbf", "linear"]


def dense_kernel(name, theta, a, b):
    """`theta`: log length scales, log signal variance, log noise variance, mean."""
    if name == "linear":
        return np.exp(theta[-3]) * a @ b.T
    r = np.linalg.norm((a[:, None] - b[None]) / np.exp(theta[:-3]), axis=-1)
    if name == "rbf":
        return np.exp(theta[-3] - r**2 / 2)
    nu = NU[name]
    t = np.maximum(np.sqrt(2 * nu) * r, 1e-30)
    return np.exp(theta[-3]) * 2 ** (1 - nu) / special.gamma(nu) * t**nu * special.kv(nu, t)


def _noisy_gram(name, theta, x, known):
    noise = np.where(np.isnan(known), np.exp(theta[-2]), known)
    return dense_kernel(name, theta, x, x) + np.eye(len(x)) * noise


def dense_log_evidence(name, theta, x, y, known=np.nan):
    return stats.multivariate_normal.logpdf(y - theta[-1], cov=_noisy_gram(name, theta, x, known))


def dense_posterior(name, theta, x, y, known, new):
    cross = dense_kernel(name, theta, new, x)
    gain = cross @ np.linalg.inv(_noisy_gram(name, theta, x, known))
    return theta[-1] + gain @ (y - theta[-1]), dense_kernel(name, theta, new, new) - gain @ cross.T
