"""A bandit as a study: its settings, its events, its snapshots and its saving."""

import copy
import os
import reprlib
from typing import TYPE_CHECKING, Any, Self

from bayesopt_kit.errors import StudyMismatch
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.lints.arms import Arms
from bayesopt_kit.optimizers.lints.limits import LARGEST, check_reward
from bayesopt_kit.optimizers.lints.rounds import PendingLedger, RoundLedger
from bayesopt_kit.optimizers.lints.saving import write_study
from bayesopt_kit.optimizers.lints.settings import FIXED, Settings
from bayesopt_kit.storage import Event
from bayesopt_kit.storage.codec import check_storable
from bayesopt_kit.trial import Trial

if TYPE_CHECKING:
    import torch

    from bayesopt_kit.optimizers.lints.policy import Policy

# A snapshot is taken once replaying would cost about as much as reading it, within these bounds.
FEWEST_EVENTS, MOST_EVENTS = 2_000, 40_000


class StoredBandit(Optimizer):
    policy = "LinTS"
    _ledger: RoundLedger
    _policy: "Policy"

    def __init__(
        self, arms: Any, settings: Settings, device: "str | torch.device | None", **study: Any
    ) -> None:
        from bayesopt_kit.models.linear.backend import NUMPY, TorchBackend  # It loads torch.

        self._settings = settings
        self._backend = NUMPY if device is None else TorchBackend(device)
        super().__init__(Arms.declared(arms).space, **study)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the bandit as it is now to a file of its own, which `bk.load` opens."""
        with self._reading():
            arms = [trial._params["arm"] for trial in self._ledger.trials.values()]
            for arm in {*self.space["arm"].values, *self._policy.arms.values, *arms}:
                check_storable(arm, "an arm")
            snapshot = {"kind": "snapshot", "optimizer": self.policy, "state": self._policy.state()}
            events = [*self._definition(), *self._ledger.events(), snapshot]
        write_study(path, events, overwrite)

    def in_memory(self) -> Self:
        """A copy that carries on from here without storage, and so at full speed."""
        with self._reading():
            if self._log is not None:
                self._log.close()
            twin = copy.deepcopy(self, {id(self._log): None})
        twin._policy.stored = False
        return twin

    def _options(self) -> dict[str, Any]:
        return vars(self._settings).copy()

    def _reset(self) -> None:
        from bayesopt_kit.optimizers.lints.policy import Policy

        super()._reset()
        ledger = RoundLedger if self._settings.history else PendingLedger
        self._ledger = ledger(self.space, self._goal)
        self._policy = Policy(Arms.declared(self.space), self._settings, self._ledger)
        self._policy.stored = self._log is not None
        self._since_snapshot = 0

    def _adopt(self, create: Event) -> None:
        declared = self.space["arm"].values
        super()._adopt(create)
        if list(stored := self.space["arm"].values) != list(declared):
            raise StudyMismatch(
                f"the stored bandit began with the arms {reprlib.repr(stored)}, in that order; "
                "give those, or reopen it with load, and change them by add_arm and remove_arm"
            )

    def _replay(self, events: list[Event]) -> None:
        for event in events:
            if event["kind"] == "configure":
                self._check_same_model(event)
        super()._replay(events)

    def _check_same_model(self, configure: Event) -> None:
        if configure["optimizer"] != self.policy:
            raise StudyMismatch(f"the study was run by {configure['optimizer']}, not by a bandit")
        for name in FIXED:
            stored, given = configure["options"][name], getattr(self._settings, name)
            if stored != given:
                raise StudyMismatch(f"the stored bandit has {name}={stored!r}, not {given!r}")

    def _observe(self, event: Event, trial: Trial | None) -> None:
        self._policy.observe(event, trial)  # type: ignore[arg-type]
        # A learn takes as long to replay as hundreds of asks.
        self._since_snapshot += 200 if "groups" in event else 1

    def _restore(self, state: Any) -> None:
        self._policy.restore(state)
        self._since_snapshot = 0

    def _record(self, event: Event) -> None:
        if "value" in event and not -LARGEST <= event["value"] <= LARGEST:
            check_reward(event["value"], "a reward")
        if self._log is None:  # Then every event is a trial's or the policy's.
            trial: Any = self._ledger.apply(event) if "id" in event else None
            self._policy.observe(event, trial)
            return
        super()._record(event)
        if self._since_snapshot >= FEWEST_EVENTS:
            model = self._policy.model
            size = 0 if model is None else 3 * model.groups * model.size**2 // (model.width + 5)
            if self._since_snapshot >= min(size, MOST_EVENTS):
                self._snapshot(self._policy.state())

    def _interrupt(self, trial_id: int, reason: str, excused: bool = False) -> None:
        """A round is never offered again: its context has passed."""
        self._record({"kind": "interrupt", "id": trial_id, "reason": reason, "retry": False})
