"""Reopening a stored study from its log alone."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from bayesopt_kit.definition import read_definition
from bayesopt_kit.errors import StorageError
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.bayes import BayesOpt
from bayesopt_kit.optimizers.lints import LinTS
from bayesopt_kit.optimizers.random import RandomSearch
from bayesopt_kit.optimizers.soo import SOO
from bayesopt_kit.space import Space
from bayesopt_kit.space.space import Rule
from bayesopt_kit.storage import Event, Storage
from bayesopt_kit.storage.replica import refusing_damage

POLICIES: dict[str, type[Optimizer]] = {
    kind.policy: kind for kind in (BayesOpt, LinTS, RandomSearch, SOO)
}


def load(
    storage: Storage,
    name: str | None = None,
    *,
    optimizer: type[Optimizer] | None = None,
    rules: Iterable[Rule] = (),
    **options: Any,
) -> Optimizer:
    """Reopen a study with the optimizer and settings that it last had. Loading writes nothing.

    Args:
        name: Needed if the database holds several studies.
        optimizer: A class to use in place of the stored one, such as your own.
        rules: The space's rules, which are not stored, and are needed before an ask.
        options: Replace stored settings, for this handle only. An option that is a function
            or an object is not stored, and must be given here before the study is asked.
    """
    log, events, arguments = read_definition(storage, name)
    space = Space.from_description(arguments.pop("space").describe(), rules)
    with refusing_damage(log):
        configured = [event for event in events if event["kind"] == "configure"][-1]
        kind = optimizer or _stored_class(configured)
        stored = configured["options"] if kind.policy == configured["optimizer"] else {}
        settings = {"seed": configured["seed"]} | stored | options
    missing = {key: value["unstored"] for key, value in settings.items() if _is_unstored(value)}
    usable = {key: value for key, value in settings.items() if key not in missing}
    # Unless the caller gave one, an option that the class lacks is a later release's.
    with nullcontext() if options or optimizer else refusing_damage(log):
        study = kind._rebuild(space, **arguments | usable)
    study._missing_options = missing
    study._attach(log, events)
    return study


def _stored_class(configured: Event) -> type[Optimizer]:
    policy = configured["optimizer"]
    if policy not in POLICIES:
        raise StorageError(f"the study was run by {policy!r}; give load its class as optimizer=")
    return POLICIES[policy]


def _is_unstored(option: Any) -> bool:
    return isinstance(option, dict) and "unstored" in option
