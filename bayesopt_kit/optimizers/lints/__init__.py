"""A contextual bandit: Thompson sampling on a Bayesian linear model."""

from bayesopt_kit.optimizers.lints.bandit import LinTS
from bayesopt_kit.optimizers.lints.rounds import Round

__all__ = ["LinTS", "Round"]
