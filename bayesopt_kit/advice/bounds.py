"""The bounds that hold a good point back.

Lying at a bound proves nothing: a search parks the parameters that do not matter there. So the
model must also be sure that the results improve all the way to it.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from bayesopt_kit.analysis import Outcome
from bayesopt_kit.errors import InvalidInput, NoResults
from bayesopt_kit.space.axes import NUMBERS, Axis, ListAxis
from bayesopt_kit.text import assignments, printable, shown

MIN_RESULTS = 10
AT, NEAR = 0.01, 0.15  # As shares of the range, on its own scale.
STEPS = np.array([0.0, 0.03, 0.06, 0.12, 0.25])
SURE = 2.5  # Deviations of the gain over those steps.
LEAST_GAIN = 0.03  # Deviations of the results, on the model's scale.


class Bound(NamedTuple):
    """A range to widen: `side` is the end of it that `value` is."""

    name: str
    side: Literal["lower", "upper"]
    value: Any


def in_words(bounds: list[Bound], outcome: str) -> str:
    which = "a bound" if len(bounds) == 1 else f"{len(bounds)} bounds"
    words = f"The best point presses against {which}, where {printable(outcome)} still improves."
    ways = {"lower": "below", "upper": "above"}
    if moves := [
        f"{printable(b.name)} {ways[b.side]} {shown(b.value)}" for b in bounds if not _is_natural(b)
    ]:
        words += f" If it makes sense, widen the space to allow {', '.join(moves)}."
    if ends := {bound.name: bound.value for bound in bounds if _is_natural(bound)}:
        words += f" You could fix {assignments(ends)}, unless values beyond that are possible."
    return words


def _is_natural(bound: Bound) -> bool:
    """Most ranges that end there must: an amount at 0, a count at 1, a share at 1."""
    is_count = isinstance(bound.value, int)
    if bound.side == "lower":
        return bound.value in ((0, 1) if is_count else (0,))
    return bound.value in (() if is_count else (1,))


def pressed_bounds(outcome: Outcome, row: int, has_failures: bool) -> tuple[list[Bound], bool]:
    """Those at one of the outcome's trials, and whether there may be others."""
    near = [
        (column, axis, end, distance)
        for column, axis in enumerate(outcome.space.free)
        if outcome.active[row, column] and _can_widen(axis)
        for end in (0.0, 1.0)
        if (distance := abs(outcome.positions[row, column] - axis.position(axis.value_at(end))))
        <= NEAR
    ]
    if not (near and _has_trusted_model(outcome)):
        return [], bool(near)
    # A point that stops short of a bound may have been stopped by a limit, or by failures.
    reach = AT if has_failures or not outcome.feasible.all() else NEAR
    bounds, doubtful = [], False
    for column, axis, end, distance in near:
        gain, deviation = _gain_towards(outcome, row, column, end)
        if gain > max(LEAST_GAIN, SURE * deviation) and distance <= reach:
            bounds.append(Bound(axis.name, _side(axis, end), axis.value_at(end)))
        elif gain > LEAST_GAIN:
            doubtful = True
    return bounds, doubtful


def _has_trusted_model(outcome: Outcome) -> bool:
    try:
        return len(outcome.trials) >= MIN_RESULTS and outcome.model.is_trusted
    except (NoResults, InvalidInput):
        return False


def _can_widen(axis: Axis) -> bool:
    """Of two values, one is always at a bound; and labels have nothing beyond them."""
    if isinstance(axis, ListAxis) and not all(type(value) in NUMBERS for value in axis.values):
        return False
    return axis.ordered and axis.size > 2


def _side(axis: Axis, end: float) -> Literal["lower", "upper"]:
    return "lower" if axis.value_at(end) < axis.value_at(1 - end) else "upper"


def _gain_towards(outcome: Outcome, row: int, column: int, end: float) -> tuple[float, float]:
    """Over the last steps to a bound, with its deviation; 0 if they peak short of it."""
    axis = outcome.space.free[column]
    inwards = STEPS
    if axis.size < np.inf:  # They must reach the next value, however wide the last one's cell is.
        neighbour = axis.position(axis.nth(int(axis.size) - 2 if end else 1))
        inwards = np.sort(np.append(STEPS, abs(end - neighbour)))
    positions = outcome.around(row, {column: np.abs(end - inwards)})
    mean, covariance = outcome.model.joint(positions)
    rewards = outcome.sign * mean
    if rewards[0] < rewards.max() - 1e-9 or not outcome.allowed(positions[:1]).all():
        return 0.0, 0.0
    variance = covariance[0, 0] + covariance[-1, -1] - 2 * covariance[0, -1]
    return rewards[0] - rewards[-1], max(variance, 0) ** 0.5
