"""What the numerical methods share. They know no bounds: `fold` maps their points into the cube."""

import math
from collections.abc import Generator

from bayesopt_kit.space.axes import Array

# Yields `(m, d)` points, and is sent their `(m,)` losses.
Method = Generator[Array, Array, None]

MARGIN = 0.02
SHORTEST_STEP = 1e-13
# The share of a loss that rounding may account for.
ROUNDING = 1e-14


def fold(x: float) -> float:
    """Mirror the line into [0, 1] with rounded turns, so that a bound is a smooth minimum."""
    if MARGIN <= x <= 1 - MARGIN:
        return x
    width = 1 + 2 * MARGIN
    x = abs((x + MARGIN + width) % (2 * width) - width)
    if x < 2 * MARGIN:
        return x * x / (4 * MARGIN)
    if x > 1:
        return 1 - (width - x) ** 2 / (4 * MARGIN)
    return x - MARGIN


def unfold(position: float) -> float:
    if position < MARGIN:
        return math.sqrt(4 * MARGIN * max(position, 0)) - MARGIN
    if position > 1 - MARGIN:
        return 1 - unfold(1 - position)
    return position


def is_promising(hoped_gain: float, loss: float, rival: float) -> bool:
    """Whether a gain would exceed rounding and bring `loss` down to the rival's."""
    return hoped_gain > max(100 * ROUNDING * abs(loss), loss - rival)
