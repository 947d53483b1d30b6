"""The bounds that hold a good point back.

Lying at a bound proves nothing: a search parks the parameters that do not matter there. So the
model must also be sure that the results improve all the way to it.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from bayesopt_kit.analysis import Outcome
from bayesopt_kit.errors import InvalidInput, NoResults
from bayesopt_kit.space.axes import NUMBERS, Axis, ListAxis
from bayesopt_kit.text import printable, shown

MIN_RESULTS = 10
AT, NEAR = 0.01, 0.15  # As shares of the range, on its own scale.
STEPS = np.array([0.0, 0.03, 0.06, 0.12, 0.25])
# The gain over those steps must pass both this many of its deviations, and of the levels'.
SURE, LEAST_GAIN = 2.5, 0.03


class Bound(NamedTuple):
    """A range to widen: `side` is the end of it that `value` is."""

    name: str
    side: Literal["lower", "upper"]
    value: Any


def in_words(bounds: list[Bound], outcome: str) -> str:
    ways = {"lower": "below", "upper": "above"}
    moves = ", ".join(f"{printable(b.name)} {ways[b.side]} {shown(b.value)}" for b in bounds)
    which = "a bound" if len(bounds) == 1 else f"{len(bounds)} bounds"
    return (
        f"The best point presses against {which}, where {printable(outcome)} is still improving. "
        f"If it makes sense, widen the space to allow {moves}."
    )


def pressed_bounds(outcome: Outcome, row: int, has_failures: bool) -> list[Bound] | None:
    """At one of the outcome's trials. `None` if it is near a bound, but the model cannot tell."""
    # A point that stops short of a bound may have been stopped by a limit, or by failures.
    reach = AT if has_failures or not outcome.feasible.all() else NEAR
    near = [
        (column, axis, end)
        for column, axis in enumerate(outcome.space.free)
        if outcome.active[row, column] and _can_widen(axis)
        for end in (0.0, 1.0)
        if abs(outcome.positions[row, column] - axis.position(axis.value_at(end))) <= reach
    ]
    if not near:
        return []
    try:
        if len(outcome.trials) < MIN_RESULTS or not outcome.model.is_trusted:
            return None
    except (NoResults, InvalidInput):
        return None
    return [
        Bound(axis.name, _side(axis, end), axis.value_at(end))
        for column, axis, end in near
        if _improves_towards(outcome, row, column, end)
    ]


def _can_widen(axis: Axis) -> bool:
    """Of two values, one is always at a bound; and labels have nothing beyond them."""
    if isinstance(axis, ListAxis) and not all(type(value) in NUMBERS for value in axis.values):
        return False
    return axis.ordered and axis.size > 2


def _side(axis: Axis, end: float) -> Literal["lower", "upper"]:
    return "lower" if axis.value_at(end) < axis.value_at(1 - end) else "upper"


def _improves_towards(outcome: Outcome, row: int, column: int, end: float) -> bool:
    axis = outcome.space.free[column]
    inwards = STEPS
    if axis.size < np.inf:  # They must reach the next value, however wide the last one's cell is.
        neighbour = axis.position(axis.nth(int(axis.size) - 2 if end else 1))
        inwards = np.sort(np.append(STEPS, abs(end - neighbour)))
    positions = outcome.around(row, {column: np.abs(end - inwards)})
    if not outcome.allowed(positions[:1]).all():
        return False
    mean, covariance = outcome.model.joint(positions)
    rewards = outcome.sign * mean
    doubt = np.sqrt(max(covariance[0, 0] + covariance[-1, -1] - 2 * covariance[0, -1], 0))
    gain = rewards[0] - rewards[-1]
    return bool(rewards[0] >= rewards.max() - 1e-9 and gain > max(SURE * doubt, LEAST_GAIN))
