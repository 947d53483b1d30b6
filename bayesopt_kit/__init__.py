"""Fast Bayesian optimization by ask/tell. Importing it does not load torch."""

from bayesopt_kit.errors import (
    BayesOptKitError,
    BayesOptKitWarning,
    ConflictingResult,
    InvalidInput,
    NoResults,
    SpaceExhausted,
    StorageError,
    StudyMismatch,
    UnknownTrial,
)
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.random import RandomSearch
from bayesopt_kit.space import Choice, Float, Int, Ordinal, Space
from bayesopt_kit.trial import Recommendation, Trial

__all__ = [
    "BayesOptKitError",
    "BayesOptKitWarning",
    "Choice",
    "ConflictingResult",
    "Float",
    "Int",
    "InvalidInput",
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
]
