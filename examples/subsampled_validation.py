"""Tune by full leave-one-out, which is exact, and by a few of its folds, which is cheap and noisy.

Writes subsampled_validation.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

import bayesopt_kit as bk

X, labels = load_wine(return_X_y=True)
X, Y = scale(X), np.eye(3)[labels]
SPACE = {"alpha": bk.Float(1e-3, 1e3, log=True), "gamma": bk.Float(1e-3, 1e3, log=True)}
FITS, SEEDS = 12 * len(X), 3


def fold_errors(params, folds):
    """Squared errors of kernel ridge regression on each row that is left out."""
    gram, errors = rbf_kernel(X, gamma=params["gamma"]), []
    for row in folds:
        rest = np.arange(len(X)) != row
        ridge = gram[rest][:, rest] + params["alpha"] * np.eye(len(X) - 1)
        errors.append(np.sum((gram[row, rest] @ np.linalg.solve(ridge, Y[rest]) - Y[row]) ** 2))
    return errors


def true_error(params):
    """Leave-one-out in closed form, to judge the recommendations."""
    inverse = np.linalg.inv(rbf_kernel(X, gamma=params["gamma"]) + params["alpha"] * np.eye(len(X)))
    return np.mean(np.sum((inverse @ Y / np.diag(inverse)[:, None]) ** 2, axis=1))


def run(folds, seed):
    rng = np.random.default_rng(seed)
    optimizer = bk.BayesOpt(SPACE, noise=0 if folds == len(X) else "learn", seed=seed)
    for _ in range(FITS // folds):
        trial = optimizer.ask()
        optimizer.tell(trial, np.mean(fold_errors(trial.params, rng.permutation(len(X))[:folds])))
        yield true_error(optimizer.recommend().params)


figure, ax = plt.subplots(layout="constrained")
for folds in (len(X), 30):
    curve = np.mean([list(run(folds, seed)) for seed in range(SEEDS)], axis=0)
    fits = folds * np.arange(1, len(curve) + 1)
    ax.step(fits, curve, where="post", label=f"{folds} of {len(X)} folds a trial")
ax.set(xlabel="models fitted", ylabel="leave-one-out error of the recommendation", yscale="log")
ax.legend()
figure.savefig("subsampled_validation.png")
