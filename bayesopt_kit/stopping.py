"""When to give up on a trial: once it learns less than half as fast as the best one did.

Ranking trials against each other, as successive halving does, favours those that start fast
and end badly. A trial that is merely somewhat slower than the best is left to finish.
"""

import math
from collections.abc import Iterable

import numpy as np

from bayesopt_kit.curve import Curve
from bayesopt_kit.ledger import Ledger
from bayesopt_kit.trial import Trial

# For each step that has one, the reward that a trial needs by then.
Marks = dict[float, float]

MAX_REPORTS = 1_000_000
# A trial is judged at these reports.
CHECKPOINTS = [2**power for power in range(1, MAX_REPORTS.bit_length())]
CEILING = 0.7


def marks(ledger: Ledger, steps: Iterable[float] = CHECKPOINTS) -> Marks:
    finished = [trial for trial in ledger.with_curves.values() if trial.is_eligible]
    if not finished or (best := max(finished, key=ledger.reward)._curve) is None:
        return {}
    # Past halfway, little is to be saved.
    earlier = {step: best.at(step / 2) for step in steps if step <= best.steps[-1] / 2}
    return {step: ledger.sign * value for step, value in earlier.items() if value is not None}


def falls_short(curve: Curve, sign: float, needed: Marks) -> bool:
    return sign * curve.values[-1] < needed.get(curve.steps[-1], -math.inf)


def expected_rewards(ledger: Ledger, stopped: list[Trial], done: list[Trial]) -> list[float]:
    """What stopped trials might have come to.

    Each doubling of the steps that one missed is taken to bring half of what its last did. None
    is put above the `CEILING` quantile of the results, so a partial value never leads the search.
    """
    finals = [ledger.reward(trial) for trial in done]
    ceiling = float(np.quantile(finals, CEILING, method="lower"))
    length = max((trial._curve.steps[-1] for trial in done if trial._curve), default=0)

    def extrapolate(curve: Curve | None) -> float:
        if curve is None:
            return min(finals)
        step, reward = curve.steps[-1], ledger.sign * curve.values[-1]
        if 0 < step < length and (earlier := curve.at(step / 2)) is not None:
            reward += max(reward - ledger.sign * earlier, 0) / 2 * math.log2(length / step)
        return min(reward, ceiling)

    return [extrapolate(trial._curve) for trial in stopped]
