"""Models of the objective. Importing this package loads torch."""

from bayesopt_kit.models.regression import fit_gp

__all__ = ["fit_gp"]
