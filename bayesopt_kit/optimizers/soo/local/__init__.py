"""Local searches, each a generator that yields a batch of points and is sent their losses."""

from bayesopt_kit.optimizers.soo.local.descent import Descent

__all__ = ["Descent"]
