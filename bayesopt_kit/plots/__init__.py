"""Plots of any optimizer's study, and a report that holds them all. Each returns a figure."""

from bayesopt_kit.extras import needing

with needing("matplotlib>=3.9", "Plotting"):
    import matplotlib  # noqa: F401

from bayesopt_kit.plots.front import pareto_front
from bayesopt_kit.plots.history import progress, regret
from bayesopt_kit.plots.parameters import effects, importance, importances
from bayesopt_kit.plots.report import write_report
from bayesopt_kit.plots.slices import surface

__all__ = [
    "effects",
    "importance",
    "importances",
    "pareto_front",
    "progress",
    "regret",
    "surface",
    "write_report",
]
