"""Trials as a pandas table."""

from collections.abc import Container
from typing import TYPE_CHECKING

from bayesopt_kit.goal import VALUE
from bayesopt_kit.space import Float, Space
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


def to_dataframe(space: Space, trials: list[Trial], limited: bool = False) -> "pd.DataFrame":
    """A name that another column has becomes `params.<name>` or `outcomes.<name>`."""
    import pandas as pd  # Slow to import.

    columns = {
        field: pd.Series([getattr(trial, field) for trial in trials], dtype=dtype)
        for field, dtype in FIELDS.items()
    }
    if limited:
        columns["feasible"] = pd.Series(
            [t.state == "done" and t.feasible for t in trials], dtype=bool
        )
    for name in dict.fromkeys(name for trial in trials for name in trial._outcomes or ()):
        if name != VALUE:
            values = [(trial._outcomes or {}).get(name) for trial in trials]
            columns[_unused(name, "outcomes", [*columns, *space])] = pd.Series(
                values, dtype="float64"
            )
    for name in dict.fromkeys([*space, *(name for trial in trials for name in trial._params)]):
        values = [trial._params.get(name) for trial in trials]
        # Left to itself, pandas would turn [1, None] into [1.0, NaN].
        mixed = len(set(map(type, values))) > 1 and not isinstance(space.get(name), Float)
        columns[_unused(name, "params", columns)] = pd.Series(
            values, dtype=object if mixed else None
        )
    return pd.DataFrame(columns)


def _unused(name: str, prefix: str, taken: Container[str]) -> str:
    while name in taken:
        name = f"{prefix}.{name}"
    return name
