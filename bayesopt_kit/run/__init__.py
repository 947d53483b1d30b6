"""`minimize` and `maximize`: the loop, its workers and its progress bar."""

from bayesopt_kit.run.api import maximize, minimize

__all__ = ["maximize", "minimize"]
