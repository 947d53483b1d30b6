"""Points that a study has not tried, found without a model."""

import math

import numpy as np

from bayesopt_kit.errors import SpaceExhausted
from bayesopt_kit.ledger import Ledger
from bayesopt_kit.space import Params

DRAWS = 100


def is_new(ledger: Ledger, params: Params) -> bool:
    return ledger.space.key(params) not in ledger.visited


def is_exhausted(ledger: Ledger) -> bool:
    return ledger.space.size < math.inf and len(ledger.visited) >= ledger.space.size


def check_not_exhausted(ledger: Ledger) -> None:
    if is_exhausted(ledger):
        raise _exhausted(ledger)


def random_new_point(ledger: Ledger, rng: np.random.Generator) -> Params:
    check_not_exhausted(ledger)
    space = ledger.space
    for _ in range(DRAWS):
        params = space.decode(rng.random(len(space.free)).tolist())
        if is_new(ledger, params):
            return params
    if space.size == math.inf:  # A range only a few floats wide.
        raise _exhausted(ledger)
    # Few points are left, or rare ones: walk on from a random place.
    size = int(space.size)
    start = int(rng.integers(min(size, 2**62)))
    walk = (space.nth((start + step) % size) for step in range(size))
    return next(params for params in walk if is_new(ledger, params))


def _exhausted(ledger: Ledger) -> SpaceExhausted:
    return SpaceExhausted(f"the space is exhausted: all {len(ledger.visited):,} points are taken")
