"""Bayesian optimization with a Gaussian process."""

from bayesopt_kit.optimizers.bayes.optimizer import BayesOpt

__all__ = ["BayesOpt"]
