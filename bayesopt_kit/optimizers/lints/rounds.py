"""A bandit's ledger, whose trials have contexts and may be forgotten once they are settled."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesopt_kit.ledger import ADDED, Ledger
from bayesopt_kit.space.axes import Array
from bayesopt_kit.storage import Event
from bayesopt_kit.trial import Revision, Trial

ENDINGS = {"failed": "fail", "interrupted": "interrupt", "retracted": "retract"}


@dataclass(slots=True, repr=False, eq=False)
class Round(Trial):
    """A bandit's trial."""

    _context: Any = None  # An array, set by the ledger.

    @property
    def context(self) -> Array:
        """The chosen arm's context, with categories encoded. It is a copy."""
        return self._context.copy()

    def same_point(self, other: Trial) -> bool:
        same_context = isinstance(other, Round) and np.array_equal(self._context, other._context)
        return same_context and Trial.same_point(self, other)


class RoundLedger(Ledger):
    def events(self) -> Iterator[Event]:
        """Events that would make these rounds again."""
        for trial in self.trials.values():
            assert isinstance(trial, Round)
            opening = {
                "kind": "add" if trial.origin == ADDED else "ask",
                "id": trial.id,
                "params": trial._params,
                "origin": trial.origin,
                "context": trial._context.tolist(),
            }
            lease = self.leases.get(trial.id)
            yield opening if lease is None else opening | {"lease": lease}
            latest = Revision(trial.state, trial._outcomes or trial.value)
            for state, value in (*trial.revisions, latest):
                if state == "done":
                    yield self.goal.result(trial.id, value, trial.std)
                elif state != "pending":
                    kind = ENDINGS[state]
                    yield {"kind": kind, "id": trial.id, "reason": trial.reason, "retry": False}

    def _new_trial(self, event: Event) -> Trial:
        trial = Round(event["id"], event["params"], event["origin"])
        trial._context = np.asarray(event["context"])
        return trial


class PendingLedger(RoundLedger):
    """Forgets each round once it is settled."""

    def apply(self, event: Event) -> Trial:
        trial = super().apply(event)
        if trial.state != "pending":
            del self.trials[trial.id]
        return trial
