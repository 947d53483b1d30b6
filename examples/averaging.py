"""Maximum likelihood misleads EI, and averaging over the posterior recovers.

The first results happen to show no effect of y. Maximum likelihood concludes that it has none,
and stops looking. Writes averaging.png.
"""

import matplotlib.pyplot as plt
import numpy as np

import bayesopt_kit as bk

SPACE = {"x": bk.Float(0, 1), "y": bk.Float(0, 1)}
SEEDS, TRIALS, OPTIMUM = 20, 24, -1.0


def run(inference, seed):
    rng = np.random.default_rng(seed)
    x_best, y_best = rng.uniform(0.3, 0.7), rng.uniform(0.6, 0.8)

    def objective(params):
        well = max(0.0, 1 - ((params["y"] - y_best) / 0.15) ** 2) ** 2
        return 4 * (params["x"] - x_best) ** 2 - well

    optimizer = bk.BayesOpt(SPACE, inference=inference, noise=1e-3, seed=seed)
    for x, y in zip(np.linspace(0, 1, 6), rng.uniform(0, 0.4, 6), strict=True):
        optimizer.add({"x": x, "y": y}, objective({"x": x, "y": y}))
    for _ in range(TRIALS):
        trial = optimizer.ask()
        optimizer.tell(trial, objective(trial.params))
    return bk.simple_regret(optimizer, OPTIMUM)


figure, ax = plt.subplots(layout="constrained")
for inference in ("mle", "average"):
    regrets = np.array([run(inference, seed) for seed in range(SEEDS)])
    found = (regrets < 0.1).mean(0)
    print(f"{inference}: found the well in {found[-1]:.0%} of {SEEDS} runs")
    ax.plot(range(1, len(found) + 1), found, label=f'inference="{inference}"')
ax.set(xlabel="trials", ylabel="share of runs that found the well", ylim=(-0.02, 1.02))
ax.legend()
figure.savefig("averaging.png")
