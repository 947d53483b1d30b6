"""Problems and loops that the bandit's tests share."""

import numpy as np

MODES = {
    "default": {},
    "textbook": {"noise_std": 0.5, "prior_std": 2.0, "exploration": 0.8},
    "shared": {"shared": True},
    "rbf": {"features": "rbf"},
    "no history": {"history": False},
}


def problem(rounds, arms=3, width=4, seed=0, per_arm=False):
    """Contexts, and each arm's noisy reward. With a row per arm, the weights are shared."""
    rng, truth = np.random.default_rng(seed), np.random.default_rng(99)
    contexts = rng.normal(size=(rounds, arms, width) if per_arm else (rounds, width))
    means = contexts @ truth.normal(size=width if per_arm else (width, arms))
    return contexts, means + 0.3 * rng.normal(size=means.shape)


def play(bandit, contexts, rewards):
    """Ask and tell in turn; return the arms' places."""
    arms, chosen = bandit.arms, []
    for context, row in zip(contexts, rewards, strict=True):
        trial = bandit.ask(context)
        chosen.append(arms.index(trial.params["arm"]))
        bandit.tell(trial, row[chosen[-1]])
    return chosen


def beliefs(bandit):
    """Every posterior, bit for bit."""
    return [part.tobytes() for arm in bandit.arms for part in bandit.posterior(arm)]


def shares(chosen, arms):
    return [chosen.count(arm) / len(chosen) for arm in arms]
