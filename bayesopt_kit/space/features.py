"""The GP's inputs: a column per ordered parameter, and one per value of a choice."""

import numpy as np

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.space.axes import Array, ListAxis
from bayesopt_kit.space.space import Space

MAX_COLUMNS = 2_000


class Features:
    """Maps `(m, d)` positions in the unit cube to `(m, columns)` inputs, also in the unit cube.

    A choice of three or more values is one-hot. One of two needs only a column of 0 or 1.

    Attributes:
        means: Each column's mean over the space.
        alike: `(columns, groups)`: which columns mean the same in parameters declared alike.
    """

    def __init__(self, space: Space) -> None:
        sizes = [1 if axis.ordered or axis.size == 2 else int(axis.size) for axis in space.free]
        self.dimensions, self.columns = len(sizes), sum(sizes)
        if self.columns > MAX_COLUMNS:
            raise InvalidInput(
                f"the GP takes at most {MAX_COLUMNS:,} columns (one per range or ordinal, one per "
                f"value of a choice), and this space needs {self.columns:,}"
            )
        self.source = np.repeat(np.arange(len(sizes)), sizes)  # Each column's dimension.
        self.categorical = np.array([not space.free[d].ordered for d in self.source], dtype=bool)
        # The position of the value that a categorical column stands for.
        self._value = np.array([(i + 0.5) / n if n > 1 else 0.75 for n in sizes for i in range(n)])
        self.means = 1 / np.maximum(sizes, 2)[self.source]

        declared = [ListAxis.key(tuple(axis.describe().values())) for axis in space.free]
        meanings = [(key, i) for key, n in zip(declared, sizes, strict=True) for i in range(n)]
        numbers = {meaning: number for number, meaning in enumerate(meanings)}
        group = np.array([numbers[meaning] for meaning in meanings], dtype=int)
        self.alike = group[:, None] == np.flatnonzero(np.bincount(group) > 1)

    def __call__(self, positions: Array) -> Array:
        if not self.categorical.any():
            return positions
        spread = positions[:, self.source]
        return np.where(self.categorical, np.abs(spread - self._value) < 1e-9, spread)
