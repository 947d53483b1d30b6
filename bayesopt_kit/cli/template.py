"""A program's arguments, with a point filled in."""

import difflib
import json
import os
import re
import shutil
from decimal import Decimal
from typing import Any

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.space import Params, Space

TRIAL = "trial"


class Template:
    """`{name}` stands for a parameter, and `{{name}}` for itself. Other braces are left alone."""

    def __init__(self, words: list[str], space: Space) -> None:
        names = "|".join(map(re.escape, [*space, TRIAL]))
        self._placeholder = re.compile(rf"\{{(\{{(?:{names})\}})\}}|\{{({names})\}}")
        used = {found[2] for word in words for found in self._placeholder.finditer(word)}
        if not used.intersection(space):
            _check_no_typos(words, space)
            words = [*words, *(f"--{name}={{{name}}}" for name in space)]
        elif unused := [axis.name for axis in space.free if axis.name not in used]:
            raise InvalidInput(f"the command lacks {{{unused[0]}}}, so tuning it would do nothing")
        self._words, self._space = words, space
        if not self._placeholder.search(program := words[0]) and shutil.which(program) is None:
            raise InvalidInput(f"cannot run {program!r}: {_why_not(program)}")

    def fill(self, trial_id: int, params: Params) -> list[str]:
        """An inactive parameter takes its option with it: `--name={name}` or `--name {name}`."""
        values = {name: _word(value) for name, value in params.items()}
        if TRIAL not in self._space:
            values[TRIAL] = str(trial_id)
        filled: list[str] = []
        for before, word in zip(["", *self._words], self._words, strict=False):
            whole = self._placeholder.fullmatch(word, _value_start(word))
            if whole and whole[2] and whole[2] not in values:
                if whole.start():
                    continue
                if before.startswith("-") and not _value_start(before):
                    filled.pop()
                    continue
            filled.append(self._placeholder.sub(lambda m: m[1] or values.get(m[2], ""), word))
        return filled


def _why_not(program: str) -> str:
    if shutil.which(os.path.join(".", program)):
        return f"it is not on the PATH; write ./{program}"
    if os.path.exists(program):
        return "it is not executable; put its interpreter, such as python, before it"
    if " " in program:
        return "there is no such program; give it and its arguments as separate words"
    return "there is no such program"


def _value_start(word: str) -> int:
    option = re.match(r"(--[^=]+|[\w.+-]+)=", word)
    return option.end() if option else 0


def _word(value: Any) -> str:
    if isinstance(value, float) and value < 0:  # argparse would take -1e-05 for an option.
        return f"{Decimal(repr(value)):f}"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _check_no_typos(words: list[str], space: Space) -> None:
    for word in words:
        whole = re.fullmatch(r"\{(\w{1,100})\}", word[_value_start(word) :])
        if whole and whole[1] != TRIAL:
            for near in difflib.get_close_matches(whole[1].lower(), space, n=1):
                raise InvalidInput(f"{whole[0]} is not a parameter; did you mean {{{near}}}?")
