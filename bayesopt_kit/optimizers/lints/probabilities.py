"""The chance that each of several normal scores is the highest."""

import numpy as np
from scipy.special import log_ndtr

from bayesopt_kit.space.axes import Array

REACH = 8.0  # Standard deviations, past which a score does not go.
STEPS = np.linspace(-REACH, REACH, 257)
MAX_POINTS = 2048


def chances_of_highest(mean: Array, std: Array) -> Array:
    """For `(k,)` independent scores, by quadrature. They sum to 1, and none is 0."""
    mean = mean - mean.max()  # Or a small deviation would be lost in the mean's rounding.
    floor = (mean - REACH * std).max()
    rivals = np.flatnonzero(mean + REACH * std >= floor)
    centres, widths = mean[rivals, None], std[rivals, None]
    # Each score brings points on its own scale, since one may be far narrower than another.
    points = np.unique((centres + widths * STEPS).clip(floor))
    points = points[np.linspace(0, len(points) - 1, min(len(points), MAX_POINTS)).astype(int)]
    chances = np.zeros(len(mean))
    # The highest score falls in a step with a known chance, which the scores share as they
    # share the rise of its log distribution function.
    logs = log_ndtr(((points - centres) / widths).clip(-2 * REACH, 2 * REACH))
    rises = np.diff(logs).clip(0.0)
    chances[rivals] = rises @ (np.diff(np.exp(logs.sum(0))) / rises.sum(0).clip(1e-300))
    chances = chances.clip(1e-15)
    return chances / chances.sum()
