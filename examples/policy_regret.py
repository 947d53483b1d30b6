"""Regret of GP-UCB, Thompson sampling and EI on a noisy function. Writes policy_regret.png."""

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


runs = {name: [run(policy, seed) for seed in range(SEEDS)] for name, policy in POLICIES.items()}
bk.plots.regret(runs, OPTIMUM, truth).savefig("policy_regret.png")
