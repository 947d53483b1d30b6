"""Trials as a pandas table."""

from typing import TYPE_CHECKING

from bayesopt_kit.space import Space
from bayesopt_kit.space.axes import ListAxis
from bayesopt_kit.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

FIELDS = {
    "id": "int64",
    "state": object,
    "value": "float64",
    "std": "float64",
    "origin": object,
    "reason": object,
    "outside": bool,
}


def to_dataframe(space: Space, trials: list[Trial]) -> "pd.DataFrame":
    """A parameter that shares its name with another column becomes `params.<name>`."""
    try:
        import pandas as pd
    except ImportError as error:
        raise ImportError("to_dataframe needs pandas: pip install pandas") from error

    columns = {
        field: pd.Series([getattr(trial, field) for trial in trials], dtype=dtype)
        for field, dtype in FIELDS.items()
    }
    for axis in space.axes:
        column = axis.name
        while column in columns:
            column = f"params.{column}"
        # Left to itself, pandas would turn [1, None] into [1.0, NaN].
        mixed = isinstance(axis, ListAxis) and len(set(map(type, axis.values))) > 1
        values = [trial._params[axis.name] for trial in trials]
        columns[column] = pd.Series(values, dtype=object if mixed else None)
    return pd.DataFrame(columns)
