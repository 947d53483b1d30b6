"""A study's record: its definition, its ledger, and what a policy has learned from it."""

import copy
import os
import secrets
from collections.abc import Iterable
from typing import Any, ClassVar, Self, TypedDict

import numpy as np

from bayesopt_kit import definition, related
from bayesopt_kit.checks import as_integer
from bayesopt_kit.errors import InvalidInput, StudyMismatch
from bayesopt_kit.goal import Constraints, Direction, Goal
from bayesopt_kit.ledger import Ledger
from bayesopt_kit.space import Params, Space, SpaceLike
from bayesopt_kit.storage import Event, Replica, Storage, open_log
from bayesopt_kit.storage.codec import encode
from bayesopt_kit.trial import Trial

# What some policies can do, in the words of the error that the others raise.
ABILITIES = frozenset(
    [
        "conditions",
        "rules",
        "constraints",
        "several objectives",
        "early stopping",
        "update_space",
        "warm_start",
    ]
)


class Study(Replica):
    """Creates or reopens a study, and feeds its events to the ledger and the policy.

    A policy's own state changes only in `_reset`, `_observe` and `_restore`. These run alike
    when an event is recorded and when it is read back, so a reopened study resumes exactly.
    """

    policy: ClassVar[str] = "Study"  # Its name in the log.
    abilities: ClassVar[frozenset[str]] = ABILITIES

    def __init__(
        self,
        space: SpaceLike,
        *,
        direction: Direction = "minimize",
        constraints: Constraints | None = None,
        warm_start: "WarmStart" = None,
        seed: int | None = None,
        storage: Storage | None = None,
        name: str | None = None,
    ) -> None:
        self.space = Space.of(space)
        self._goal = Goal(direction, constraints)
        self.direction, self.constraints = self._goal.direction, self._goal.limits
        self._check_space(self.space)
        self._require("constraints", self._goal.limits)
        self._require("several objectives", len(self._goal.signs) > 1)
        self._require("warm_start", warm_start is not None)
        studies = None if warm_start is None else self._summarise(warm_start)
        self._given_seed = None if seed is None else as_integer(seed, "seed", minimum=0)
        self.seed = secrets.randbits(63) if self._given_seed is None else self._given_seed
        self._missing_options: dict[str, str] = {}  # Those that `load` could not restore.
        super().__init__()
        if storage is not None:
            self._open(storage, name)
        if studies is not None:
            with self._writing():
                event = {"kind": "warm_start", "studies": studies}
                stored = event | {"studies": self._ledger.related}
                if self._log is None or encode(event) != encode(stored):
                    self._record(event)

    def update_space(self, space: SpaceLike, fill: Params | None = None) -> None:
        """Search another space from here on. Earlier trials keep their values.

        Args:
            fill: The value that each new parameter had in earlier trials.
        """
        self._require("update_space")
        if self._rule_count and not isinstance(space, Space):
            raise InvalidInput(
                "this study has rules: give a Space, with the rules that are to hold"
            )
        space = Space.of(space)
        self._check_space(space)
        if self._log is not None:
            definition.check_space_storable(space)
        with self._writing():
            for event in self._space_change(space, fill or {}):
                self._record(event)
            self.space = self._ledger.space = copy.copy(self.space)  # It may be the user's object.
            self.space.rules = space.rules

    @classmethod
    def _rebuild(cls, space: Space, **settings: Any) -> Self:
        """For `load`: a new one in memory, from `direction`, `seed` and the stored `_options`."""
        return cls(space, **settings)

    def _options(self) -> dict[str, Any]:
        """The policy's own arguments as plain data, from which `load` builds it again.

        A function or an object is given as `{"unstored": "what it was"}`.
        """
        return {}

    def _check_space(self, space: Space) -> None:
        """Refuse a space that the policy cannot search."""
        self._require("conditions", space.conditions)
        self._require("rules", space.rules)

    @classmethod
    def _require(cls, ability: str, needed: object = True) -> None:
        if needed and ability not in cls.abilities:
            raise InvalidInput(f"{cls.policy} does not support {ability}; BayesOpt does")

    def _check_rules_restored(self) -> None:
        if len(self.space.rules) < self._rule_count:
            raise InvalidInput(
                f"this study has {self._rule_count} rule(s), which cannot be stored; "
                "give them again, in the Space or as load(storage, rules=[...]), "
                "or drop them with update_space"
            )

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
        self._ledger = Ledger(self.space, self._goal)
        self._rule_count = len(self.space.rules)  # As the log has it.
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
        elif kind == "space":
            self._require("update_space")
            self.space = Space.from_description(event["space"], self.space.rules)
            self._ledger.change_space(self.space, event["fill"], set(event["outside"]))
            self._ledger.earlier = event["earlier"]
            self._rule_count = event["rules"]
        elif kind == "warm_start":
            self._ledger.related = event["studies"]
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
        given = self.space
        definition.check_space_storable(given)
        log = open_log(storage, name)
        self._attach(log, log.read(0))
        if self._unwritten(given):
            with self._writing():
                for event in self._unwritten(given):
                    self._record(event)

    def _definition(self) -> list[Event]:
        """The events that begin a log: the space, and the settings."""
        create = definition.create_event(self.space, self._goal)
        configure = {
            "kind": "configure",
            "optimizer": self.policy,
            "options": self._options(),
            "seed": self.seed,
        }
        return [create, configure]

    def _unwritten(self, given: Space) -> list[Event]:
        create, configure = self._definition()
        if self._configured is None:
            return [create, configure]
        if self._configured["optimizer"] == "LinTS" != self.policy:
            raise StudyMismatch("the stored study is a bandit; open it with LinTS or load")
        definition.check_same_space(self.space, given)
        events = [] if encode(configure) == encode(self._configured) else [configure]
        return events + (self._space_change(self.space, {}) if given.rules else [])

    def _space_change(self, space: Space, fill: Params) -> list[Event]:
        """Rules cannot be compared, but their number and their verdicts on the trials can."""
        event = definition.space_event(self._ledger, space, fill)
        outside = [trial.id for trial in self._ledger.trials.values() if trial.outside]
        same_rules = (event["rules"], event["outside"]) == (self._rule_count, outside)
        return [] if same_rules and not space.differences(self.space) else [event]

    def _adopt(self, create: Event) -> None:
        """Take the stored space, so that the order of a declaration cannot change the search."""
        goal = definition.goal_of(create)
        definition.check_same_goal(goal, self._goal)
        self.space, self._goal = Space.from_description(create["space"], self.space.rules), goal
        self._reset()
        self._rule_count = create["rules"]

    def _summarise(self, sources: "WarmStart") -> list[dict[str, Any]]:
        listed: Any = [sources] if isinstance(sources, Study | str | os.PathLike) else sources
        if not (isinstance(listed, list | tuple) and len(listed) <= related.MAX_STUDIES):
            raise InvalidInput(f"warm_start must list at most {related.MAX_STUDIES} studies")
        summaries = []
        for index, source in enumerate(listed):
            study = source if isinstance(source, Study) else _read(source)
            with study._reading():
                label, trials = f"warm_start[{index}]", study._ledger.trials.values()
                if not any(axis.name in study.space for axis in self.space.free):
                    raise InvalidInput(f"{label} shares no parameter with this space")
                summaries.append(
                    related.summarise(trials, study._goal, self.space, self._goal.first)
                )
            if not summaries[-1]["points"]:
                raise InvalidInput(f"{label} has no result at a point that this space can describe")
        return summaries


WarmStart = Iterable[Study | Storage] | Study | Storage | None


class StudyOptions(TypedDict, total=False):
    """The arguments that every optimizer takes."""

    direction: Direction
    constraints: Constraints | None
    warm_start: WarmStart
    seed: int | None
    storage: Storage | None
    name: str | None


def _read(storage: Storage) -> Study:
    log, events, arguments = definition.read_definition(storage, None)
    study = Study(**arguments)
    study._attach(log, events)
    return study
