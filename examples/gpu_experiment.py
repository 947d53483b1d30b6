"""Regret of GP-UCB, Thompson sampling and EI over many seeds. Writes gpu_experiment.png.

It runs on a GPU if there is one, and otherwise small on the CPU.
"""

import numpy as np
import torch

import bayesopt_kit as bk

DEVICE, SEEDS, TRIALS = ("cuda", 16, 50) if torch.cuda.is_available() else ("cpu", 6, 40)
OPTIMUM, NOISE = 0.975599143811575, 0.02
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
        device=DEVICE,
    )


print(f"{SEEDS} seeds of {TRIALS} trials for each policy, on {DEVICE}")
runs = {name: [run(policy, seed) for seed in range(SEEDS)] for name, policy in POLICIES.items()}
bk.plots.regret(runs, OPTIMUM, truth).savefig("gpu_experiment.png")
