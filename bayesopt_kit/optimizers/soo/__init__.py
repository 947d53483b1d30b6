"""Simultaneous optimistic optimization: global search without a model. `docs/soo.md` explains it.

Everything here minimises a loss, and a point without a result has the loss `inf`.
"""

from bayesopt_kit.optimizers.soo.optimizer import SOO

__all__ = ["SOO"]
