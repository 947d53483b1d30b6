"""A GP's mean and 95% band, from noisy samples of a curve. Writes gp_band.png."""

import matplotlib.pyplot as plt
import numpy as np
import torch

from bayesopt_kit.models import fit_gp


def curve(x):
    return np.sin(x) + 0.1 * x


rng = np.random.default_rng(0)
x = np.append(rng.uniform(0, 4, 12), rng.uniform(7, 10, 8))
y = curve(x) + 0.1 * rng.normal(size=len(x))
grid = np.linspace(-1, 11, 300)

figure, axes = plt.subplots(1, 3, figsize=(12, 3.5), sharey=True, layout="constrained")
for ax, kernel in zip(axes, ["matern12", "matern52", "rbf"], strict=True):
    with torch.no_grad():
        posterior = fit_gp(x, y, kernel=kernel).posterior(torch.tensor(grid)[:, None])
        mean, std = posterior.mean[:, 0], posterior.variance[:, 0].sqrt()
    ax.fill_between(grid, mean - 1.96 * std, mean + 1.96 * std, alpha=0.2, label="95% band")
    ax.plot(grid, mean, label="mean")
    ax.plot(grid, curve(grid), "k--", linewidth=1, label="truth")
    ax.plot(x, y, "k.", label="data")
    ax.set(title=kernel, xlabel="x")
axes[0].legend(ncols=2)
figure.savefig("gp_band.png")
