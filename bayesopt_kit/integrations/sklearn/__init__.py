"""A Bayesian search in place of scikit-learn's `RandomizedSearchCV`."""

from bayesopt_kit.extras import needing

with needing("scikit-learn>=1.9", "BayesSearchCV"):
    from bayesopt_kit.integrations.sklearn.search import BayesSearchCV

__all__ = ["BayesSearchCV"]
