"""Users' contexts, from arrays, tables or dicts, as checked arrays of floats."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.linalg.blas import dasum

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.models.linear.backend import NUMPY, Backend, Rows
from bayesopt_kit.optimizers.lints.limits import LARGEST, check_width
from bayesopt_kit.space.axes import Array

# What a place in the encoded context holds: () if it has no name, (name,) for a number, and
# (name, level) for 1 where a category has that level.
Column = tuple[Any, ...]

FLOAT = np.dtype(np.float64)


class Layout:
    """The meaning of each place in a context. New levels are only ever added at the end."""

    def __init__(self, columns: tuple[Column, ...]) -> None:
        self.columns = columns
        self.width = len(columns)
        self.places = {column: place for place, column in enumerate(columns) if column}
        self.is_category = {column[0]: len(column) == 2 for column in self.places}
        self._shape = None if any(self.is_category.values()) or not columns else (self.width,)

    def fits(self, given: Any) -> bool:
        """A quick test for one row of floats that needs no conversion and no further check."""
        return (
            type(given) is np.ndarray
            and given.shape == self._shape
            and given.dtype is FLOAT
            and dasum(given) <= LARGEST
        )

    def check_values(self, contexts: Rows, backend: Backend = NUMPY) -> None:
        """Refuse `(..., d)` contexts that hold a NaN, or a number too large to square."""
        if 0 in contexts.shape:
            return
        if type(contexts) is np.ndarray and dasum(contexts.ravel("K")) <= LARGEST:
            return
        if (bad := ~(abs(contexts) <= LARGEST)).any():
            *row, place = where = np.argwhere(backend.get(bad))[0].tolist()
            value = float(contexts[tuple(where)])
            column = self.columns[place][0] if self.columns[place] else place
            raise InvalidInput(
                f"the context has {'NaN' if value != value else value} in column {column!r}"
                f"{f', row {row[0]}' if row else ''}; every value must be present, finite and "
                f"at most {LARGEST:g} in size"
            )


def read_contexts(
    given: Any, known: Layout | None, backend: Backend = NUMPY
) -> tuple[Rows, Layout]:
    """`(..., d)` floats, which may share the user's memory, and `known` or its successor."""
    if type(given) is not np.ndarray:
        if hasattr(given, "columns"):
            return _read_table(given, known)
        if hasattr(given, "keys"):
            contexts, layout = _read_records([given], known)
            return contexts[0], layout
        if isinstance(given, list | tuple) and given and hasattr(given[0], "keys"):
            return _read_records(given, known)
    contexts = np.empty(0) if given is None else as_floats(given, "a context", backend)
    if contexts.ndim == 0:
        raise InvalidInput(f"a context is a row of numbers; for a single one, give [{given}]")
    width = contexts.shape[-1]
    if known is None:
        check_width(width)
        return contexts, Layout(((),) * width)
    if known.places and any(known.is_category.values()):
        raise InvalidInput(f"the context needs the named columns {list(known.is_category)}")
    if width != known.width:
        got = "none" if given is None else f"shape {tuple(contexts.shape)}"
        raise InvalidInput(f"this bandit's contexts have {known.width} features; got {got}")
    return contexts, known


def as_floats(given: Any, what: str, backend: Backend = NUMPY) -> Rows:
    """Text is refused, even if it spells a number. What is missing becomes NaN."""
    if type(given) is np.ndarray and given.dtype.kind in "fiub":
        return given.astype(np.float64, copy=False)
    if isinstance(given, torch.Tensor) and not given.is_complex():
        return backend.accept(given)
    try:
        if isinstance(given, np.ma.MaskedArray):
            return as_floats(given.data, what) + np.where(given.mask, np.nan, 0.0)
        array = np.asarray(given)
        if array.dtype.kind in "fiub" or (
            array.dtype == object and not any(isinstance(item, str | bytes) for item in array.flat)
        ):
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InvalidInput(
        f"{what} must hold only numbers, none missing, in rows of one length; "
        f"got {reprlib.repr(given)}"
    )


def _read_table(table: Any, known: Layout | None) -> tuple[Array, Layout]:
    columns = {name: table[name] for name in table.columns}
    if len(columns) != len(table.columns):
        raise InvalidInput(f"the context repeats a column's name: {list(table.columns)}")
    return _encode(columns, len(table), known)


def _read_records(records: Any, known: Layout | None) -> tuple[Array, Layout]:
    names = list(records[0].keys())
    if any(not hasattr(row, "keys") or set(row.keys()) != set(names) for row in records):
        raise InvalidInput(f"every row of the context needs the columns {names}")
    if len(set(names)) != len(names):
        raise InvalidInput(f"the context repeats a column's name: {names}")
    rows = [dict(row.items()) for row in records]
    return _encode({name: [row[name] for row in rows] for name in names}, len(rows), known)


def _encode(table: Mapping[Any, Any], rows: int, known: Layout | None) -> tuple[Array, Layout]:
    named = known if known is not None and known.places else Layout(())
    kinds = named.is_category or {_name(key): _is_category(table[key]) for key in table}
    if problems := [
        f"{'lacks the' if name in kinds else 'has the unknown'} column {name!r}"
        for name in kinds | dict.fromkeys(table)
        if (name in kinds) != (name in table)
    ]:
        raise InvalidInput(f"the context {' and '.join(problems[:5])}")
    places = named.places.copy()
    hot = {}
    for name, is_category in kinds.items():
        if is_category:
            hot[name] = _place_levels(name, table[name], places)
        else:
            places.setdefault((name,), len(places))
    if known is not None and not known.places and (hot or len(places) != known.width):
        raise InvalidInput(
            f"this bandit's contexts have {known.width} unnamed features; got {list(table)}"
        )
    check_width(len(places))
    contexts = np.zeros((rows, len(places)))
    for name in kinds:
        if name in hot:
            contexts[np.arange(rows), hot[name]] = 1.0
        elif (values := as_floats(table[name], f"column {name!r}")).ndim == 1:
            contexts[:, places[name,]] = values
        else:
            raise InvalidInput(f"column {name!r} must hold one number a row")
    unchanged = known is not None and len(places) == len(known.places)
    return contexts, known if known and unchanged else Layout(tuple(places))


def _name(key: Any) -> str | int:
    name = key.item() if isinstance(key, np.generic) else key
    if not isinstance(name, str | int):
        raise InvalidInput(f"a column's name must be text or an integer, got {key!r}")
    return name


def _is_category(values: Any) -> bool:
    declared = str(getattr(values, "dtype", "")).lower().startswith("categor")
    return declared or isinstance(next(iter(values), None), str)


def _place_levels(name: Any, values: Any, places: dict[Column, int]) -> list[int]:
    """The place of each row's level. New levels are added to `places`."""
    listed = values if isinstance(values, list) else values.to_list()
    try:
        found = dict.fromkeys(listed, 0)
    except TypeError:
        raise InvalidInput(f"column {name!r} must hold one level a row") from None
    for value in found:
        level = value.item() if isinstance(value, np.generic) else value
        if not isinstance(level, str | int | float) or level != level:
            raise InvalidInput(
                f"the context has {reprlib.repr(value)} in column {name!r}; "
                "every level must be present, as text or a number"
            )
        found[value] = places.setdefault((name, level), len(places))
    check_width(len(places), f", counting each level of {name!r}")
    return list(map(found.__getitem__, listed))
