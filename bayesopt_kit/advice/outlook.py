"""Whether as many trials again would bring a gain worth having.

`docs/benchmarks/report.md` measures how often each verdict comes true.
"""

from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from bayesopt_kit.analysis import Analysis
from bayesopt_kit.analysis.scales import CLOSE, FIRST, way_come
from bayesopt_kit.errors import InvalidInput, NoResults
from bayesopt_kit.space.axes import Array
from bayesopt_kit.text import counted, shown

Verdict = Literal["likely", "unclear", "unlikely"]

# A loss that nears zero still gains by a tenth of itself, down to this share of the way come.
FINEST = 1e-4
MAX_WALK = 100_000
# Of pure noise, a model seldom explains as much as this share of the variance.
PATTERN = 0.1


class Outlook(NamedTuple):
    verdict: Verdict
    words: str


def margins(rewards: Array) -> Array:
    """For each column of `(n, objectives)` rewards, the least gain that is worth having."""
    way = way_come(rewards)
    return np.clip(np.abs(rewards.max(0)) / 10, FINEST * way, CLOSE * way)


def has_gained(rewards: Array, since: int, margin: Array) -> bool:
    """Whether a row from `since` on beats each earlier one by the margin, in some objective."""
    earlier = rewards[:since] + margin
    if rewards.shape[1] == 1:  # Spares a comparison of every pair.
        return bool(rewards[since:].max() > earlier.max())
    return any((row > earlier).any(1).all() for row in rewards[since:])


def outlook(analysis: Analysis, noise: float = 0.0) -> Outlook:
    """`noise` is the doubt about the best value, within which a gain could be luck."""
    rewards, count = analysis.rewards, len(analysis.rewards)
    if _is_exhausted(analysis):
        return Outlook(
            "unlikely", "Every point has been tried: more trials would only repeat them."
        )
    if count < FIRST:
        few = counted(count, "usable result")
        return Outlook("likely", f"More trials are likely to help: the study has only {few}.")
    if not np.ptp(rewards, axis=0).any():
        return Outlook(
            "unclear",
            "Whether more trials would help is unclear: every result is the same. "
            "Check that the objective uses its parameters.",
        )
    margin = np.maximum(margins(rewards), noise)
    in_last_half = has_gained(rewards, count // 2, margin)
    if rewards.shape[1] > 1:
        return _of_front(in_last_half, has_gained(rewards, count * 3 // 4, margin))

    # How close the leaders are foretells more than how lately the best one came.
    third, _, best = np.sort(rewards[:, 0])[-3:]
    gain = shown(float(margin[0]), 2)
    if best - third <= margin[0]:
        if in_last_half:
            why = f"the three best results are within {gain}, but the study got there only lately"
            return Outlook("unclear", f"More trials may help: {why}.")
        words = (
            f"gain over {gain}: the three best results are that close, and the last half of the "
            "study gained no more"
            if margin[0]
            else "help: the best result came early and often, and has not been beaten"
        )
        return Outlook("unlikely", f"More trials are unlikely to {words}.")
    if analysis.policy == "RandomSearch":
        return Outlook(
            "unclear",
            "More trials may help: as many random ones again have an even chance of beating the "
            "best. BayesOpt would make more of these results.",
        )
    if _looks_like_noise(analysis):
        return Outlook(
            "unclear",
            "Whether more trials would help is unclear: the results show no pattern yet, so the "
            "best may be luck. Repeat a point to see how much of their spread is noise.",
        )
    spread = shown(float(best - third), 2)
    return Outlook(
        "likely",
        f"More trials are likely to help: the three best results still differ by {spread}.",
    )


def _looks_like_noise(analysis: Analysis) -> bool:
    try:
        return analysis.outcome().model.explained < PATTERN
    except (InvalidInput, NoResults):  # The space is too large for a model, or nothing varies.
        return False


def _of_front(in_last_half: bool, in_last_quarter: bool) -> Outlook:
    if in_last_quarter:
        return Outlook("likely", "More trials are likely to help: the front is still advancing.")
    if in_last_half:
        return Outlook("unclear", "More trials may help: the front's advance has paused.")
    return Outlook(
        "unlikely",
        "More trials are unlikely to help: the front hardly moved in the last half of the study.",
    )


def _is_exhausted(analysis: Analysis) -> bool:
    """Whether each point was tried once. A study that repeats points has a use for more."""
    space = analysis.space
    ended = [
        t for t in analysis.trials if t.state in ("done", "failed", "stopped") and not t.outside
    ]
    tried = {space.key(trial._params) for trial in ended}
    if len(tried) < len(ended):
        return False
    continuous = {axis.name for axis in space.free if axis.size == np.inf}
    points = space.walk(np.random.default_rng(0))
    for point in islice(points, len(tried) + MAX_WALK):
        if continuous & point.keys() or (space.key(point) not in tried and space.obeys(point)):
            return False
    return next(points, None) is None
