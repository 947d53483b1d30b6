"""The arms on offer, and users' names for them."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.space import Choice, Space
from bayesopt_kit.space.axes import Indices, ListAxis


class Arms:
    """A list of arms in a fixed order.

    Attributes:
        points: Each arm as a trial's `params`, which all of its trials share.
    """

    def __init__(self, arms: Iterable[Any]) -> None:
        self.values = ListAxis("arm", Choice(arms)).values
        self.points = [{"arm": arm} for arm in self.values]
        self.indices: dict[Any, int] = {}
        for index, arm in enumerate(self.values):
            try:
                first = self.indices.setdefault(arm, index)
            except TypeError:
                raise InvalidInput(f"an arm must be hashable, got {reprlib.repr(arm)}") from None
            if first != index or arm != arm:
                raise InvalidInput(f"arm {arm!r} cannot be told from {self.values[first]!r}")

    @classmethod
    def declared(cls, arms: Any) -> "Arms":
        """From a list of arms, their number, or a space that is just a choice named `arm`."""
        if isinstance(arms, Mapping):
            if list(arms) != ["arm"] or not isinstance(arms["arm"], Choice):
                raise InvalidInput("LinTS takes a list of arms, or the space {'arm': Choice(arms)}")
            return cls(arms["arm"].values)
        is_count = isinstance(arms, int | np.integer) and not isinstance(arms, bool)
        return cls(range(arms) if is_count else arms)

    @property
    def space(self) -> Space:
        return Space({"arm": Choice(self.values)})

    def index(self, arm: Any) -> int:
        try:
            return self.indices[arm]
        except (KeyError, TypeError):
            known = reprlib.repr(self.values)
            raise InvalidInput(f"unknown arm {reprlib.repr(arm)}; the arms are {known}") from None

    def offered(self, available: Iterable[Any] | None) -> Indices | None:
        """In the order of the arms, so that the order of a set cannot change a choice."""
        if available is None:
            return None
        offered = sorted(set(self.index_all(available, "available").tolist()))
        if not offered:
            raise InvalidInput("available is empty: at least one arm must be on offer")
        return np.array(offered)

    def index_all(self, arms: Any, what: str) -> Indices:
        if isinstance(arms, str | bytes) or not np.iterable(arms):
            raise InvalidInput(f"{what} must be a list of arms, got {reprlib.repr(arms)}")
        if hasattr(arms, "to_numpy"):
            arms = arms.to_numpy()
        if (indices := self._index_small_integers(arms)) is not None:
            return indices
        listed = arms.tolist() if hasattr(arms, "tolist") else list(arms)
        try:
            return np.fromiter(map(self.indices.__getitem__, listed), np.intp, len(listed))
        except (KeyError, TypeError):
            return np.array([self.index(arm) for arm in listed])  # It names the culprit.

    def _index_small_integers(self, arms: Any) -> Indices | None:
        """The usual arms of a long log, by a table rather than one by one."""
        is_integers = isinstance(arms, np.ndarray) and arms.dtype.kind in "iu" and arms.ndim == 1
        if not (is_integers and len(arms) and arms.min() >= 0 and arms.max() < len(arms)):
            return None
        table = np.array([self.indices.get(arm, -1) for arm in range(int(arms.max()) + 1)])
        indices = table.take(arms.astype(np.intp, copy=False))
        return indices if indices.min() >= 0 else None
