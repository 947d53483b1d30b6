"""A study's space, goal and optimizer, declared in TOML."""

import difflib
import inspect
import os
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesopt_kit.acquisition.ucb import UCB
from bayesopt_kit.definition import check_space_storable
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.bayes import BayesOpt
from bayesopt_kit.optimizers.random import RandomSearch
from bayesopt_kit.optimizers.soo import SOO
from bayesopt_kit.space import Space
from bayesopt_kit.space.space import DECLARATIONS
from bayesopt_kit.storage.codec import MAX_DEPTH

MAX_BYTES = 10_000_000
OPTIMIZERS: dict[str, type[Optimizer]] = {"bayes": BayesOpt, "soo": SOO, "random": RandomSearch}
TYPES = {name.lower(): kind for name, kind in DECLARATIONS.items()}
SETTINGS = ("direction", "seed", "optimizer", "warm_start")
TABLES = ("parameters", "constraints", "options")


@dataclass
class Declaration:
    optimizer: type[Optimizer]
    space: Space
    settings: dict[str, Any]

    def build(self, **storage: Any) -> Optimizer:
        """In memory, unless given `storage` and `name`."""
        return self.optimizer(self.space, **self.settings, **storage)


def read_declaration(path: str) -> Declaration:
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES:
            raise InvalidInput(f"a space file holds at most {MAX_BYTES // 10**6} MB")
        declaration = _declaration(tomllib.loads(data.decode("utf-8-sig")), Path(path).parent)
        check_space_storable(declaration.space)
        declaration.build()  # So that every mistake is found before a file is made.
    except UnicodeError:
        raise InvalidInput(f"{path}: it is not UTF-8 text, as TOML must be") from None
    except RecursionError:
        raise InvalidInput(f"{path}: lists nest at most {MAX_DEPTH} deep") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path}: it is not valid TOML: {error}") from None
    except ValueError as error:
        raise InvalidInput(f"{path}: {error}") from None
    return declaration


def _declaration(document: dict[str, Any], folder: Path) -> Declaration:
    if "parameters" not in document:
        _check_names(document, [*SETTINGS, *TABLES], "key", " (parameters go under [parameters])")
        raise InvalidInput("it has no [parameters]")
    _check_names(document, [*SETTINGS, *TABLES], "key")
    parameters, constraints, options = (_table(document.get(t, {}), f"[{t}]") for t in TABLES)
    optimizer = _one_of(OPTIMIZERS, document.get("optimizer", "bayes"), "optimizer")
    settings: dict[str, Any] = {
        key: document[key] for key in ("direction", "seed") if key in document
    }
    if isinstance(direction := settings.get("direction"), dict):
        for name in set(direction).intersection(SETTINGS):
            raise InvalidInput(f"{name} is under [direction]; move it above the first [table]")
    settings["constraints"] = {name: _limit(name, limit) for name, limit in constraints.items()}
    if "warm_start" in document:
        settings["warm_start"] = _studies(document["warm_start"], folder)
    space = Space({name: _parameter(name, declared) for name, declared in parameters.items()})
    return Declaration(optimizer, space, settings | _options(optimizer, options))


def _parameter(name: str, declared: Any) -> Any:
    label = f"parameter {name!r}"
    if isinstance(declared, list):
        raise InvalidInput(
            f'{label}: write {{ type = "choice", values = [...] }} for a list, '
            'or { type = "float", low = ..., high = ... } for a range'
        )
    if not isinstance(declared, dict) or _is_none(declared):
        if name in SETTINGS:  # TOML gives every line after a [table] to that table.
            raise InvalidInput(
                f"{name} is under [parameters]; move it above the first [table] or, for a "
                'constant of that name, write { type = "choice", values = [...] }'
            )
        return _value(declared, label)
    if "type" not in declared:
        dotted = any(isinstance(inner, dict) and "type" in inner for inner in declared.values())
        remedy = "put a name with a dot in quotes" if dotted else f"give one of {', '.join(TYPES)}"
        raise InvalidInput(f"{label} has no type, only {', '.join(declared) or '{}'}; {remedy}")
    kind = _one_of(TYPES, declared["type"], f"{label}: type")
    accepted = inspect.signature(kind).parameters
    _check_names(declared, ["type", *accepted], f"{label}: key")
    for key, argument in accepted.items():
        if argument.default is argument.empty and key not in declared:
            raise InvalidInput(f"{label} lacks {key}")
    for key, given in declared.items():
        if key in ("low", "high", "step", "log") and (key == "log") != isinstance(given, bool):
            needed = "true or false" if key == "log" else "a number"
            raise InvalidInput(f"{label}: {key} must be {needed}, got {given!r}")
    arguments = {k: _value(v, label) for k, v in declared.items() if k not in ("type", "when")}
    when = _table(declared.get("when", {}), f"{label}: when")
    return kind(**arguments, when={parent: _value(v, label) for parent, v in when.items()})


def _value(value: Any, label: str) -> Any:
    if isinstance(value, list):
        return tuple(_value(item, label) for item in value)
    if _is_none(value):
        return None
    if not isinstance(value, str | int | float):
        raise InvalidInput(f"{label}: {value} cannot be a value; put it in quotes")
    return value


def _is_none(value: Any) -> bool:
    """TOML has no word for it."""
    return bool(value == {"none": True})


def _limit(name: str, limit: Any) -> tuple[Any, Any]:
    if not (isinstance(limit, dict) and limit):
        raise InvalidInput(f"under [constraints], write {name} = {{ low = ..., high = ... }}")
    _check_names(limit, ("low", "high"), f"the limit on {name!r}: key")
    return limit.get("low"), limit.get("high")


def _studies(listed: Any, folder: Path) -> list[str]:
    paths = listed if isinstance(listed, list) else [listed]
    if not all(isinstance(path, str) for path in paths):
        raise InvalidInput('warm_start must list studies, such as ["earlier.db"]')
    return [path if "://" in path else str(folder / os.path.expanduser(path)) for path in paths]


def _options(optimizer: type[Optimizer], options: dict[str, Any]) -> dict[str, Any]:
    shared = inspect.signature(RandomSearch).parameters
    own = [name for name in inspect.signature(optimizer).parameters if name not in shared]
    _check_names(options, [name for name in own if name != "study"], "[options]: key")
    if isinstance(ucb := options.get("acquisition"), dict):
        _check_names(ucb, inspect.signature(UCB).parameters, "acquisition: key")
        return options | {"acquisition": UCB(**ucb)}
    return options


def _table(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidInput(f"{what} must be a table of name = value")
    return value


def _one_of(known: dict[str, Any], name: Any, what: str) -> Any:
    _check_names([str(name).lower()], known, what)
    return known[name.lower()]


def _check_names(names: Collection[str], known: Collection[str], what: str, hint: str = "") -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name.lower()[:100], known, n=1)
            expected = f"expected {', '.join(known) or 'none'}{hint}"
            raise InvalidInput(
                f"{what} {name!r} is unknown; {f'did you mean {near[0]}?' if near else expected}"
            )
