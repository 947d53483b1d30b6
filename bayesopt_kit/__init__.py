"""Fast Bayesian optimization by ask/tell. Importing it does not load torch."""

from importlib import import_module
from typing import TYPE_CHECKING

from bayesopt_kit import integrations
from bayesopt_kit.acquisition.ucb import UCB
from bayesopt_kit.earlier import EarlierTrial
from bayesopt_kit.errors import (
    BayesOptKitError,
    BayesOptKitWarning,
    ConflictingResult,
    InvalidInput,
    NoFeasiblePoint,
    NoResults,
    SpaceExhausted,
    StorageError,
    StudyMismatch,
    UnknownTrial,
)
from bayesopt_kit.files import export_csv, import_csv
from bayesopt_kit.loading import load
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.bayes import BayesOpt
from bayesopt_kit.optimizers.lints import LinTS
from bayesopt_kit.optimizers.random import RandomSearch
from bayesopt_kit.optimizers.soo import SOO
from bayesopt_kit.regret import cumulative_regret, simple_regret
from bayesopt_kit.run import maximize, minimize
from bayesopt_kit.space import Choice, Float, Int, Ordinal, Space
from bayesopt_kit.trial import Recommendation, Trial

if TYPE_CHECKING:
    from bayesopt_kit import plots as plots
else:

    def __getattr__(name):
        if name == "plots":  # It loads matplotlib, which is slow and optional.
            return import_module("bayesopt_kit.plots")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "SOO",
    "UCB",
    "BayesOpt",
    "BayesOptKitError",
    "BayesOptKitWarning",
    "Choice",
    "ConflictingResult",
    "EarlierTrial",
    "Float",
    "Int",
    "InvalidInput",
    "LinTS",
    "NoFeasiblePoint",
    "NoResults",
    "Optimizer",
    "Ordinal",
    "RandomSearch",
    "Recommendation",
    "Space",
    "SpaceExhausted",
    "StorageError",
    "StudyMismatch",
    "Trial",
    "UnknownTrial",
    "cumulative_regret",
    "export_csv",
    "import_csv",
    "integrations",
    "load",
    "maximize",
    "minimize",
    "simple_regret",
]
