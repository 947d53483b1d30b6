"""The events that define a study: its space and its goal."""

from typing import Any

from bayesopt_kit.errors import InvalidInput, StorageError, StudyMismatch
from bayesopt_kit.goal import Goal
from bayesopt_kit.ledger import Ledger
from bayesopt_kit.related import summarise
from bayesopt_kit.space import Params, Space
from bayesopt_kit.storage import Event, Log, Storage, open_log
from bayesopt_kit.storage.codec import check_storable
from bayesopt_kit.storage.replica import refusing_damage


def create_event(space: Space, goal: Goal) -> Event:
    return {"kind": "create", **_described(space), **goal.describe()}


def space_event(ledger: Ledger, space: Space, fill: Params) -> Event:
    """It lists the trials that are now outside, since readers may lack the rules that say so."""
    axes = {axis.name: axis for axis in space.axes}
    if unknown := [name for name in fill if name not in axes]:
        raise InvalidInput(f"fill names {unknown[0]!r}, which is not in the new space")
    fill = {name: axes[name].coerce(value) for name, value in fill.items()}
    points = {key: space.carry_over(trial._params, fill) for key, trial in ledger.trials.items()}
    outside = [key for key, point in points.items() if not space.admits(point)]
    # Results under other constants are of another problem, though a related one.
    others = [ledger.trials[key] for key in outside if not space.has_constants_of(points[key])]
    earlier = summarise(others, ledger.goal, space, ledger.goal.first)
    event = {"kind": "space", **_described(space), "fill": fill, "outside": outside}
    return event | {"earlier": [earlier] if earlier["points"] else []}


def goal_of(create: Event) -> Goal:
    return Goal(create["direction"], create.get("constraints"))


def read_definition(storage: Storage, name: str | None) -> tuple[Log, list[Event], dict[str, Any]]:
    """A stored study's log, its events, and the arguments that it was created with."""
    log = open_log(storage, name, create=False)
    events = log.read(0)
    if not events:
        raise StorageError(f"{log.label} holds no study")
    with refusing_damage(log):
        space = Space.from_description(events[0]["space"])
        return log, events, {"space": space, **goal_of(events[0]).describe()}


def check_same_goal(stored: Goal, given: Goal) -> None:
    for what, there, here in [
        ("direction is", stored.direction, given.direction),
        ("constraints are", stored.limits, given.limits),
    ]:
        if there != here:
            raise StudyMismatch(f"the stored study's {what} {there!r}, not {here!r}")


def check_same_space(stored: Space, given: Space) -> None:
    if differences := stored.differences(given):
        shown = "; ".join(
            f"{name!r} is {old} there and {new} here" for name, old, new in differences
        )
        raise StudyMismatch(
            f"the stored study has another space: {shown}. To change it, call "
            "load(storage).update_space(space)"
        )


def check_space_storable(space: Space) -> None:
    for axis in space.axes:
        for value in axis.describe().get("values", ()):
            check_storable(value, axis.label)


def _described(space: Space) -> Event:
    return {"space": space.describe(), "rules": len(space.rules)}
