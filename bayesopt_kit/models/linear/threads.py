"""Keeps NumPy's and SciPy's linear algebra on one thread while a bandit works.

Each has a pool of its own. On busy cores, small products then mostly wait for its threads.
"""

from contextlib import nullcontext

import scipy.linalg  # noqa: F401  Its BLAS must be loaded to be found.
from threadpoolctl import ThreadpoolController

POOLS = ThreadpoolController().select(user_api="blas").lib_controllers
AS_THEY_ARE = nullcontext()


class OneThread:
    """Restores only what it changed, so threads that overlap need no lock.

    `threadpool_limits` restores whatever it found, and takes as long as a whole round.
    """

    def __enter__(self) -> None:
        self._changed = [(pool, count) for pool in POOLS if (count := pool.num_threads) > 1]
        for pool, _ in self._changed:
            pool.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        for pool, count in self._changed:
            pool.set_num_threads(count)
