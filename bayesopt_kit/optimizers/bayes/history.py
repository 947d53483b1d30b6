"""The ledger as arrays of positions in the unit cube."""

import math
from dataclasses import dataclass

import numpy as np

from bayesopt_kit.ledger import Ledger
from bayesopt_kit.space.axes import Array
from bayesopt_kit.trial import Trial

# An earlier result further than this many widths from the space says nothing about it.
MAX_OVERHANG = 2.0


@dataclass(frozen=True)
class Results:
    positions: Array
    rewards: Array
    stds: Array  # NaN where none was told.
    revisions: int  # How often outcomes were changed after the fact.

    def __len__(self) -> int:
        return len(self.rewards)


@dataclass(frozen=True)
class History:
    done: list[Trial]
    results: Results
    pending: Array
    failed: Array


class Encoder:
    """Remembers positions, since a trial's point never changes."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._positions = np.empty((0, len(ledger.space.free)))

    def history(self) -> History:
        ledger = self._ledger
        if new := range(len(self._positions), ledger.next_id):
            rows = [ledger.space.encode(ledger.trials[trial_id].params) for trial_id in new]
            self._positions = np.vstack([self._positions, rows])
        near = (np.abs(self._positions - 0.5).max(1, initial=0) <= 0.5 + MAX_OVERHANG).tolist()
        trials = [trial for trial in ledger.trials.values() if near[trial.id]]
        done = [trial for trial in trials if trial.state == "done"]
        results = Results(
            positions=self._positions[[trial.id for trial in done]],
            rewards=ledger.sign * np.array([trial.value for trial in done], dtype=float),
            stds=np.array([math.nan if trial.std is None else trial.std for trial in done]),
            revisions=sum([len(trial.revisions) for trial in trials]),
        )
        return History(
            done,
            results,
            pending=self._positions[[trial.id for trial in trials if trial.state == "pending"]],
            failed=self._positions[[trial.id for trial in trials if trial.state == "failed"]],
        )
