"""What a study keeps of the related studies that it starts from."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.goal import Goal
from bayesopt_kit.space import Space
from bayesopt_kit.trial import Trial

MAX_STUDIES = 50
MAX_RESULTS = 200


def summarise(trials: Iterable[Trial], goal: Goal, space: Space, objective: str) -> dict[str, Any]:
    """Their points, as far as `space` has a place for the values, and their rewards.

    The rewards are those of `objective` if `goal` has it, and otherwise of its first. The best
    feasible point comes first. Of many, half are the best, and the rest are spread over the others.
    """
    name = objective if objective in goal.signs else goal.first
    results = []
    for trial in trials:
        # A point is of no use if it made a choice that this space does not offer.
        with suppress(InvalidInput):
            if trial.state == "done":
                params = trial._params
                point = {a.name: a.coerce(params[a.name]) for a in space.free if a.name in params}
                results.append((trial.feasible, goal.signs[name] * trial.outcomes[name], point))
    results.sort(key=lambda result: result[:2], reverse=True)
    if len(results) > MAX_RESULTS:
        half = MAX_RESULTS // 2
        results[half:] = [results[i] for i in np.linspace(half, len(results) - 1, half, dtype=int)]
    return {
        "points": [result[2] for result in results],
        "rewards": [result[1] for result in results],
    }
