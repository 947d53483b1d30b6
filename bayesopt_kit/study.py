"""A study's record: its definition, its ledger, and what a policy has learned from it."""

import secrets
from typing import Any, ClassVar, Self

import numpy as np

from bayesopt_kit.checks import as_integer, check_option
from bayesopt_kit.errors import InvalidInput, StudyMismatch
from bayesopt_kit.ledger import Ledger
from bayesopt_kit.space import Space, SpaceLike
from bayesopt_kit.storage import Event, Replica, Storage, open_log
from bayesopt_kit.storage.codec import check_storable, encode
from bayesopt_kit.trial import Trial


class Study(Replica):
    """Creates or reopens a study, and feeds its events to the ledger and the policy.

    A policy's own state changes only in `_reset`, `_observe` and `_restore`. These run alike
    when an event is recorded and when it is read back, so a reopened study resumes exactly.
    """

    policy: ClassVar[str]  # Its name in the log.

    def __init__(
        self,
        space: SpaceLike,
        *,
        direction: str = "minimize",
        seed: int | None = None,
        storage: Storage | None = None,
        name: str | None = None,
    ) -> None:
        check_option(direction, "direction", ("minimize", "maximize"))
        self.space = Space.of(space)
        self.direction = direction
        self._given_seed = None if seed is None else as_integer(seed, "seed", minimum=0)
        self.seed = secrets.randbits(63) if self._given_seed is None else self._given_seed
        self._missing_options: dict[str, str] = {}  # Those that `load` could not restore.
        super().__init__()
        if storage is not None:
            self._open(storage, name)

    @classmethod
    def _rebuild(cls, space: Space, **settings: Any) -> Self:
        """For `load`: a new one in memory, from `direction`, `seed` and the stored `_options`."""
        return cls(space, **settings)

    def _options(self) -> dict[str, Any]:
        """The policy's own arguments as plain data, from which `load` builds it again.

        A function or an object is given as `{"unstored": "what it was"}`.
        """
        return {}

    def _check_options_restored(self) -> None:
        for option, description in self._missing_options.items():
            raise InvalidInput(
                f"this study's {option} ({description}) could not be stored; "
                f"give it again: load(storage, {option}=...)"
            )

    def _observe(self, event: Event, trial: Trial | None) -> None:
        """Learn of an event, after the ledger has. A `"policy"` event has no trial."""

    def _restore(self, state: Any) -> None:
        """Take on a snapshot, in place of observing the events before it."""

    def _snapshot(self, state: Any) -> None:
        """Record, as plain data, all that the policy has observed."""
        self._record({"kind": "snapshot", "optimizer": self.policy, "state": state})

    def _rng(self, *stream: int) -> np.random.Generator:
        """The next proposal's own random numbers."""
        return np.random.default_rng([self.seed, self._ledger.proposals, *stream])

    def _reset(self) -> None:
        self._ledger = Ledger(self.space, self.direction)
        self._configured: Event | None = None

    def _apply(self, event: Event, observe: bool = True) -> None:
        kind = event["kind"]
        if "id" in event or kind == "policy":
            trial = None if kind == "policy" else self._ledger.apply(event)
            if observe:
                self._observe(event, trial)
        elif kind == "create":
            self._adopt(event)
        elif kind == "configure":
            self._configured = event
        elif kind != "snapshot":
            raise LookupError(f"unknown kind of event: {kind}")
        elif observe and self._is_own_snapshot(event):
            self._restore(event["state"])

    def _replay(self, events: list[Event]) -> None:
        last_snapshot = 0
        for index, event in enumerate(events):
            if event["kind"] == "configure" and self._given_seed is None:
                self.seed = event["seed"]
            elif self._is_own_snapshot(event):
                last_snapshot = index
        for index, event in enumerate(events):
            self._apply(event, observe=index >= last_snapshot)

    def _is_own_snapshot(self, event: Event) -> bool:
        return event["kind"] == "snapshot" and event["optimizer"] == self.policy

    def _open(self, storage: Storage, name: str | None) -> None:
        """Read the log, and write the definition and the settings unless it has them."""
        for axis in self.space.axes:
            for value in axis.describe().get("values", ()):
                check_storable(value, axis.label)
        log = open_log(storage, name)
        self._attach(log, log.read(0))
        if self._unwritten():
            with self._writing():
                for event in self._unwritten():
                    self._record(event)

    def _definition(self) -> list[Event]:
        """The events that begin a log: the space, and the settings."""
        create = {"kind": "create", "space": self.space.describe(), "direction": self.direction}
        configure = {
            "kind": "configure",
            "optimizer": self.policy,
            "options": self._options(),
            "seed": self.seed,
        }
        return [create, configure]

    def _unwritten(self) -> list[Event]:
        create, configure = self._definition()
        if self._configured is None:
            return [create, configure]
        return [] if encode(configure) == encode(self._configured) else [configure]

    def _adopt(self, create: Event) -> None:
        """Take the stored space, so that the order of a declaration cannot change the search."""
        if create["direction"] != self.direction:
            raise StudyMismatch(
                f"the stored study's direction is {create['direction']!r}, not {self.direction!r}"
            )
        stored = Space.from_description(create["space"])
        old, new = _outline(stored), _outline(self.space)
        if differences := [
            f"{name!r} is {old.get(name, 'absent')} there and {new.get(name, 'absent')} here"
            for name in old | new
            if old.get(name) != new.get(name)
        ]:
            raise StudyMismatch(f"the stored study has another space: {'; '.join(differences)}")
        self.space = stored
        self._reset()


def _outline(space: Space) -> dict[str, str]:
    """Each parameter as text, without its default or the order of its choices."""
    outline = {}
    for axis in space.axes:
        fields = axis.describe()
        if not axis.ordered:
            fields["values"] = sorted(fields["values"], key=repr)
        kind = fields.pop("type")
        outline[axis.name] = f"{kind}({', '.join(f'{k}={v!r}' for k, v in fields.items())})"
    return outline
