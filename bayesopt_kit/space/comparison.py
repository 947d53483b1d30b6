"""How two spaces differ, in the words of the error that says so."""

from collections.abc import Mapping
from typing import Any

Described = Mapping[str, Mapping[str, Any]]  # Each parameter's `type` and arguments, by name.


def differences(first: Described, second: Described) -> list[tuple[str, str, str]]:
    pairs = [
        (name, _outline(first.get(name)), _outline(second.get(name)))
        for name in {**first, **second}
    ]
    return [pair for pair in pairs if pair[1] != pair[2]]


def _outline(described: Mapping[str, Any] | None) -> str:
    if described is None:
        return "absent"
    fields = {key: value for key, value in described.items() if key != "default"}
    if (kind := fields.pop("type")) == "Choice":
        fields["values"] = sorted(fields["values"], key=repr)
    if "when" in fields:
        fields["when"] = {k: sorted(v, key=repr) for k, v in sorted(fields["when"].items())}
    return f"{kind}({', '.join(f'{k}={v!r}' for k, v in fields.items())})"
