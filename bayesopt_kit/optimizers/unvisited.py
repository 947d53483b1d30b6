"""Points that a study may try and has not, found without a model."""

import math
from itertools import islice

import numpy as np

from bayesopt_kit.errors import NoFeasiblePoint, SpaceExhausted
from bayesopt_kit.ledger import Ledger
from bayesopt_kit.space import Params

DRAWS = 100
# Finds one point in 10,000 for certain, in effect, and gives up within a second or two.
DRAWS_WITH_RULES = 100_000


def is_available(ledger: Ledger, params: Params) -> bool:
    return ledger.space.key(params) not in ledger.visited and ledger.space.obeys(params)


def default_point(ledger: Ledger, rng: np.random.Generator) -> Params | None:
    """The defaults, if there are any, this is the first proposal, and they may be tried."""
    if ledger.proposals or not ledger.space.defaults:
        return None
    params = ledger.space.first_point(rng)
    return params if is_available(ledger, params) else None


def check_not_exhausted(ledger: Ledger) -> None:
    """A quick check. With conditions or rules, only a search can tell."""
    if ledger.space.size < math.inf and len(ledger.visited) >= ledger.space.size:
        raise _exhausted(ledger)


def random_new_point(ledger: Ledger, rng: np.random.Generator) -> Params:
    check_not_exhausted(ledger)
    space = ledger.space
    for _ in range(int(min(DRAWS_WITH_RULES, 5 * space.size)) if space.rules else DRAWS):
        params = space.decode(rng.random(len(space.free)).tolist())
        if is_available(ledger, params):
            return params
    # Few points are left, or rare ones.
    walk = space.walk(rng)
    for params in islice(walk, len(ledger.visited) + DRAWS_WITH_RULES):
        if is_available(ledger, params):
            return params
    saw_all = next(walk, None) is None and (space.size < math.inf or not space.rules)
    if saw_all and ledger.visited:
        raise _exhausted(ledger)
    searched = "in the whole space" if saw_all else f"in {DRAWS_WITH_RULES:,} random draws"
    raise NoFeasiblePoint(f"no feasible point was found {searched}: the rules may be impossible")


def _exhausted(ledger: Ledger) -> SpaceExhausted:
    return SpaceExhausted(f"the space is exhausted: all {len(ledger.visited):,} points are taken")
