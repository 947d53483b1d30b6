"""BFGS on finite differences: fast wherever the objective is smooth.

The inverse Hessian is kept as `basis.T @ basis`. Slopes are measured along the rows of `basis`,
where the curvature is about 1, so one probe length suits them all however narrow the valley.
"""

import math
from collections import deque
from collections.abc import Generator

import numpy as np

from bayesopt_kit.optimizers.soo.local.method import ROUNDING, SHORTEST_STEP, Method, is_promising
from bayesopt_kit.space.axes import Array

FIRST_PROBE, LONGEST_STEP = 0.12, 0.5  # In the unit cube.
PROBE_SHARE = 0.005  # Of the last step.
LINE_TRIALS = 3
MAX_SETBACKS = 5
# Slopes cannot steer along the edge of a failing region, so stop after this many steps into one.
MAX_BLOCKED = 3
# Progress is judged over this many steps, and hoped to go on for ten times as many.
WINDOW = 5


def quasi_newton(x: Array, loss: float, rival: float) -> Method:
    """Descend from `x`, `(d,)`, until progress stalls."""
    basis = FIRST_PROBE * np.eye(len(x))
    probe, setbacks, blocked = 1.0, 0, 0
    step = old_slopes = None
    history = deque([loss], maxlen=WINDOW + 1)
    while setbacks < MAX_SETBACKS and blocked < MAX_BLOCKED:
        if step is None or old_slopes is None:
            probes = np.vstack([x + probe * basis, x - probe * basis])
            losses = yield probes
            slopes, stretch = _calibrate(basis, losses - loss, probe, first=len(history) == 1)
            basis, slopes = basis * stretch[:, None], slopes * stretch
            probe /= float(np.median(stretch))
        else:
            probes = x + probe * basis
            losses = yield probes
            slopes = (losses - loss) / probe - probe / 2
            basis, slopes = _update(basis, slopes, step, slopes - old_slopes)

        direction = -slopes @ basis
        line = yield from _search_line(x, loss, direction, float(slopes @ slopes))
        length = min(line, key=line.__getitem__)
        lowest = line[length]
        blocked = blocked + 1 if math.inf in line.values() else 0
        if lowest < loss and lowest <= losses.min():
            probe, setbacks = PROBE_SHARE * math.sqrt(loss - lowest), 0
            x, loss = x + length * direction, lowest
            step, old_slopes = -length * slopes, slopes
        else:
            step, setbacks = None, setbacks + 1
            if losses.min() < loss:
                x, loss = probes[losses.argmin()], float(losses.min())
            else:
                probe /= 5
        probe = max(probe, math.sqrt(ROUNDING / 10 * abs(loss)))
        history.append(loss)
        if len(history) > WINDOW and not is_promising(10 * (history[0] - loss), loss, rival):
            return


def _calibrate(basis: Array, rises: Array, probe: float, first: bool) -> tuple[Array, Array]:
    """From the `(2d,)` rises on both sides: slopes, and the stretches that make curvatures 1."""
    ahead, behind = np.split(rises, 2)
    # Where one side failed, the other still gives a slope.
    ahead, behind = (
        np.where(np.isfinite(side), side, np.where(np.isfinite(other), -other, 0.0))
        for side, other in ((ahead, behind), (behind, ahead))
    )
    slopes = (ahead - behind) / (2 * probe)
    least = abs(slopes) * np.linalg.norm(basis, axis=1) / LONGEST_STEP
    curvatures = np.maximum(abs(ahead + behind) / probe / probe, least)
    if first:
        return slopes, np.where(curvatures > 0, curvatures, curvatures.max()) ** -0.5
    return slopes, curvatures.clip(1 / 3, 9) ** -0.5


def _update(basis: Array, slopes: Array, step: Array, change: Array) -> tuple[Array, Array]:
    """The BFGS update in product form, and the slopes along the new basis."""
    bend, square = float(step @ change), float(step @ step)
    if not 0 < bend < math.inf:
        return basis, slopes
    # BFGS is slow to learn that its steps are too short, so lengthen them all at once.
    stretch = math.sqrt(min(max(square / bend, 1), 4))
    tilt = change / bend - step / (stretch * np.sqrt(bend) * np.sqrt(square))
    return (
        stretch * (basis - tilt[:, None] * (step @ basis)),
        stretch * (slopes - tilt * (step @ slopes)),
    )


def _search_line(
    x: Array, loss: float, direction: Array, fall: float
) -> Generator[Array, Array, dict[float, float]]:
    """The losses at a few multiples of `direction`, 0 included. `fall` is the slope down it."""
    line = {0.0: loss}
    distance = math.sqrt(direction @ direction)
    if not SHORTEST_STEP < distance < math.inf:
        return line
    length = min(1.0, LONGEST_STEP / distance)
    for _ in range(LINE_TRIALS):
        lowest = min(line.values())
        line[length] = found = float((yield (x + length * direction)[None])[0])
        bend = found - loss + fall * length
        vertex = length * (fall * length / (2 * bend)) if bend > 0 else math.inf
        if found < lowest:
            if abs(vertex - length) < 0.3 * length or length * distance > LONGEST_STEP:
                break
            length = min(4 * length, vertex)
        elif lowest < loss:
            break
        else:
            length = max(length / 10, min(length / 2, vertex))
    return line
