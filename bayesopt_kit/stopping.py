"""When to give up on a trial, by successive halving on the curves that trials report."""

import math
from collections.abc import Iterable

import numpy as np

from bayesopt_kit.curve import Curve
from bayesopt_kit.ledger import Ledger
from bayesopt_kit.trial import Trial

# For each step that has one, the reward that a trial needs by then.
Marks = dict[float, float]

MAX_REPORTS = 1_000_000
CHECKPOINTS = [2**power for power in range(MAX_REPORTS.bit_length())]
FEWEST_PEERS = 3
KEPT = 1 / 3  # The share of trials that pass each checkpoint.


def marks(ledger: Ledger, steps: Iterable[float] = CHECKPOINTS) -> Marks:
    trials = [trial for trial in ledger.with_curves.values() if trial.feasible]
    curves = [t._curve for t in trials if t._curve and t.state in ("done", "stopped")]
    # Nothing stops until a trial has finished, nor close to the end, when little is to be saved.
    ends = [t._curve.steps[-1] for t in trials if t._curve and t.state == "done"]
    halfway, found = max(ends, default=-math.inf) / 2, {}
    for step in steps:
        if step <= halfway:
            peers = [c.best(step) for c in curves if c.steps[0] <= step <= c.steps[-1]]
            if len(peers) >= FEWEST_PEERS:
                found[step] = float(np.quantile(peers, 1 - KEPT, method="nearest"))
    return found


def is_checkpoint(curve: Curve) -> bool:
    """A trial is judged at its 1st, 2nd, 4th, 8th... report."""
    return len(curve.steps) in CHECKPOINTS


def falls_short(curve: Curve, needed: Marks) -> bool:
    return curve.best() < needed.get(curve.steps[-1], -math.inf)


def expected_rewards(ledger: Ledger, stopped: list[Trial], done: list[Trial]) -> list[float]:
    """What stopped trials would have come to, had they gained as much as finished ones did.

    None is put above the median finished trial, so a partial value never leads the search.
    """
    finals = [ledger.reward(trial) for trial in done]
    ceiling = float(np.quantile(finals, 0.5, method="lower"))
    finished = [(t._curve, ledger.reward(t)) for t in done if t._curve]
    gains = {}
    for step in {trial._curve.steps[-1] for trial in stopped if trial._curve}:
        known = [end - curve.best(step) for curve, end in finished if curve.steps[0] <= step]
        gains[step] = float(np.median(known)) if known else 0.0
    return [
        min(t._curve.best() + gains[t._curve.steps[-1]], ceiling) if t._curve else min(finals)
        for t in stopped
    ]
