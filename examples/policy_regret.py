"""Regret of GP-UCB, Thompson sampling and EI on a noisy function. Writes policy_regret.png."""

import matplotlib.pyplot as plt
import numpy as np

import bayesopt_kit as bk

OPTIMUM, NOISE, SEEDS, TRIALS = 0.975599143811575, 0.02, 8, 50
POLICIES = {"GP-UCB": bk.UCB(regret="cumulative"), "Thompson": "thompson", "EI": "ei"}


def truth(params):
    return (np.sin(13 * params["x"]) * np.sin(27 * params["x"]) + 1) / 2


def run(acquisition, seed):
    rng = np.random.default_rng(seed)
    return bk.maximize(
        lambda params: truth(params) + NOISE * rng.normal(),
        {"x": bk.Float(0, 1)},
        TRIALS,
        acquisition=acquisition,
        noise=NOISE,
        seed=seed,
    )


figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
for label, acquisition in POLICIES.items():
    studies = [run(acquisition, seed) for seed in range(SEEDS)]
    for ax, regret in zip(axes, [bk.cumulative_regret, bk.simple_regret], strict=True):
        curves = [regret(study, OPTIMUM, truth) for study in studies]
        ax.plot(range(1, TRIALS + 1), np.mean(curves, axis=0), label=label)
axes[0].set(xlabel="trials", ylabel=f"cumulative regret, mean of {SEEDS} seeds")
axes[1].set(xlabel="trials", ylabel="simple regret", yscale="log")
axes[0].legend()
figure.savefig("policy_regret.png")
