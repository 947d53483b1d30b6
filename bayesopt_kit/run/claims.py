"""One run's share of a study: the trials that it leases, within a budget that all runs share."""

import logging
import secrets
import threading
from collections.abc import Collection
from contextlib import suppress

from bayesopt_kit.errors import SpaceExhausted, StorageError
from bayesopt_kit.leases import active_runs, is_local
from bayesopt_kit.optimizer import OPEN, Optimizer
from bayesopt_kit.run.outcome import Job, Result
from bayesopt_kit.stopping import marks

logger = logging.getLogger("bayesopt_kit")

RENEWALS_PER_LEASE = 3


class Claims:
    """While it is entered, a thread renews its leases. On exit, it gives back what it holds."""

    def __init__(self, study: Optimizer, budget: float, lease: float) -> None:
        self.study = study
        self.budget = budget
        self.exhausted: str | None = None  # Says so, once the space is used up.
        self._lease = lease
        self._run = secrets.token_hex(6)
        self._ended = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        self._first_expiry: dict[int, float] = {}

    def __enter__(self) -> "Claims":
        active_runs.add(self._run)
        if self.study._log is not None:
            self._renewer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        try:
            # If this fails the leases lapse, to the same effect.
            with suppress(StorageError), self.study._writing():
                self._give_back(self._held(), "the run was stopped")
        finally:
            active_runs.discard(self._run)
        if self._renewer.is_alive():
            self._renewer.join()

    @property
    def finished(self) -> int:
        """How much of the budget is spent, as of the last look at the log."""
        with self.study._lock:
            asked = self.study._ledger.asked
            return asked["done"] + asked["failed"] + asked["stopped"]

    def next(self, running: Collection[int]) -> Job | None:
        """A new trial, unless the budget or the space is used up."""
        study = self.study
        if self.finished >= self.budget:
            return None
        study._prepare()
        with study._writing():
            # An ask can be committed although its answer is lost.
            self._give_back(set(self._held()).difference(running), "it was never started")
            study._reclaim()
            under_way = sum("run" in lease for lease in study._ledger.leases.values())
            if self.finished + under_way >= self.budget:
                return None
            try:
                trial = study._hand_out(study._next_point(), self._lease, self._run)
            except SpaceExhausted as exhausted:
                self.exhausted = str(exhausted)
                return None
            return Job(trial.id, trial.params, study._goal, marks(study._ledger))

    def record(self, trial_id: int, result: Result) -> None:
        study = self.study
        with study._writing():
            is_open = study._find(trial_id).state in OPEN
            if (
                is_open
                and result.curve
                and "early stopping" in study.abilities
                and len(study._goal.signs) == 1
            ):
                points = list(enumerate(result.curve, start=1))
                study._record({"kind": "report", "id": trial_id, "points": points})
            if result.value is None:
                study.stop(trial_id)
            else:
                study.tell(trial_id, result.value)

    def give_back(self, trial_id: int, reason: str) -> None:
        with self.study._writing():
            self._give_back({trial_id}.intersection(self._held()), reason)

    def others_in_doubt(self) -> bool:
        """Whether a run on another machine holds a trial, and has yet to show that it lives."""
        if self.finished >= self.budget:
            return False
        with self.study._lock:
            expiries = {
                trial_id: lease["expires"]
                for trial_id, lease in self.study._ledger.leases.items()
                if "run" in lease and not is_local(lease)
            }
        self._first_expiry = expiries | self._first_expiry
        return any(self._first_expiry[key] == expiry for key, expiry in expiries.items())

    def _held(self) -> list[int]:
        with self.study._lock:
            leases = self.study._ledger.leases
            return [key for key, lease in leases.items() if lease.get("run") == self._run]

    def _give_back(self, trial_ids: Collection[int], reason: str) -> None:
        for trial_id in trial_ids:
            self.study._interrupt(trial_id, reason, excused=True)

    def _keep_renewing(self) -> None:
        while not self._ended.wait(self._lease / RENEWALS_PER_LEASE):
            try:
                with self.study._writing():
                    for trial_id in self._held():
                        self.study.renew(trial_id)
            except StorageError as error:
                logger.warning("could not renew leases, and will try again: %s", error)
