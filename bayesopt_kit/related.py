"""What a study keeps of the related studies that it starts from."""

from typing import Any

import numpy as np

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.ledger import Ledger
from bayesopt_kit.space import Space

MAX_STUDIES = 50
MAX_RESULTS = 200


def summarise(source: Ledger, space: Space, label: str) -> dict[str, Any]:
    """Its points, as far as `space` has a place for their values, and their rewards.

    Of a long study, half are its best results, and the rest are spread over the others.
    """
    shared = [axis for axis in space.free if axis.name in source.space]
    if not shared:
        raise InvalidInput(f"{label} shares no parameter with this space")
    done = [trial for trial in source.trials.values() if trial.state == "done"]
    done.sort(key=source.reward, reverse=True)
    if len(done) > MAX_RESULTS:
        half = MAX_RESULTS // 2
        done = done[:half] + [
            done[row] for row in np.linspace(half, len(done) - 1, half, dtype=int)
        ]
    points, rewards = [], []
    for trial in done:
        try:
            point = {
                a.name: a.coerce(trial._params[a.name]) for a in shared if a.name in trial._params
            }
        except InvalidInput:  # It made a choice that this space does not offer.
            continue
        points.append(point)
        rewards.append(source.reward(trial))
    if not points:
        raise InvalidInput(f"{label} has no result at a point that this space can describe")
    return {"points": points, "rewards": rewards}
