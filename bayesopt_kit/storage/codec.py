"""Events as text: JSON, with Python's spellings of NaN and infinity."""

import json
import reprlib
from collections.abc import Sequence
from typing import Any

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.storage.log import Event

MAX_DEPTH = 32

# Escapes all but printable ASCII, so NULs and lone surrogates get through any database.
_encoder = json.JSONEncoder(separators=(",", ":"))


def encode(event: Event) -> str:
    try:
        return _encoder.encode(event)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"a {event['kind']} event cannot be stored: {error}") from None


def decode(texts: Sequence[str]) -> list[Event]:
    # One call of the parser is several times faster than one for each event.
    events = json.loads(f"[{','.join(texts)}]")
    return [_frozen(e) if "[" in text else e for e, text in zip(events, texts, strict=True)]


def check_storable(value: Any, what: str, depth: int = 0) -> None:
    """Refuse a value that would come back as another type, such as a list or an enum."""
    if type(value) is tuple:
        if depth == MAX_DEPTH:
            raise InvalidInput(f"{what}: stored tuples nest at most {MAX_DEPTH} deep")
        for item in value:
            check_storable(item, what, depth + 1)
    elif value is not None and type(value) not in (bool, int, float, str):
        raise InvalidInput(
            f"{what}: {reprlib.repr(value)} ({type(value).__name__}) cannot be stored; use None, "
            "booleans, numbers, strings or tuples of these, and look objects up by name"
        )


def _frozen(value: Any) -> Any:
    if type(value) is list:
        return tuple(map(_frozen, value))
    if type(value) is dict:
        return {key: _frozen(item) for key, item in value.items()}
    return value
