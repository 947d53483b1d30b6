"""Random search, the baseline."""

from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.unvisited import default_point, random_new_point
from bayesopt_kit.storage import Event
from bayesopt_kit.study import ABILITIES


class RandomSearch(Optimizer):
    """Tries the defaults, if there are any, then uniform draws that never repeat a point."""

    policy = "RandomSearch"
    abilities = ABILITIES - {"warm_start"}

    def _propose(self) -> Event:
        rng = self._rng()
        if params := default_point(self._ledger, rng):
            return {"params": params, "origin": "default"}
        return {"params": random_new_point(self._ledger, rng), "origin": "random"}
