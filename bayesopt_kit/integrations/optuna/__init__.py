"""Our search as an Optuna sampler, and Optuna's studies as ours."""

from bayesopt_kit.extras import needing

with needing("optuna>=5", "The Optuna integration"):
    from bayesopt_kit.integrations.optuna.importing import import_study
    from bayesopt_kit.integrations.optuna.sampler import Sampler

__all__ = ["Sampler", "import_study"]
