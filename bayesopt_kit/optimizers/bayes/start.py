"""The points that BayesOpt tries before it has enough results for a model."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bayesopt_kit.ledger import Ledger
from bayesopt_kit.optimizers.unvisited import default_point
from bayesopt_kit.space import Params
from bayesopt_kit.space.axes import Array
from bayesopt_kit.space.parameters import UNSET

START = 4  # Finished trials before the model takes over.
BORROWED = 3


def start_size(ledger: Ledger) -> int:
    return BORROWED if ledger.related or ledger.earlier else START


def preferred_points(ledger: Ledger, rng: np.random.Generator) -> Iterator[tuple[Params, str]]:
    """The defaults, the best points of related studies, and the centre, each with its origin."""
    space = ledger.space
    if params := default_point(ledger, rng):
        yield params, "default"
    if ledger.proposals < max(ledger.changes, default=0) + BORROWED:
        for study in (*ledger.earlier, *ledger.related):
            best = study["points"][0]
            inside = {
                a.name: best[a.name] for a in space.free if a.contains(best.get(a.name, UNSET))
            }
            positions = np.nan_to_num(space.encode(best), nan=0.5)
            yield space.decode(positions.tolist(), inside), "warm start"
    if not ledger.trials:
        yield space.first_point(rng), "centre"


def design_point(ledger: Ledger, seed: int, rng: np.random.Generator) -> Params:
    """The next row of a run of Latin hypercubes."""
    size, dimensions = START - 1, len(ledger.space.free)
    block, row = divmod(max(ledger.proposals - 1, 0), size)
    strata = np.random.default_rng([seed, block, 1]).random((size, dimensions)).argsort(0)
    return ledger.space.decode(((strata[row] + rng.random(dimensions)) / size).tolist())


def has_new_choice(ledger: Ledger) -> Callable[[Array], Any] | None:
    """Just after a change of space: which positions make a choice that no trial has made."""
    if not ledger.changes or ledger.proposals >= ledger.changes[-1] + START:
        return None
    space = ledger.space
    tried = np.array([space.encode(trial._params) for trial in ledger.trials.values()])
    choices = [column for column, axis in enumerate(space.free) if not axis.ordered]

    def test(positions: Array) -> Any:
        new = np.zeros(positions.shape, bool)
        for column in choices:
            new[:, column] = ~np.isin(positions[:, column], tried[:, column])
        return (new & space.activity(positions)).any(1)

    return test
