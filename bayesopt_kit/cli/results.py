"""Results from text: a program's output, or the words after `tell`."""

import json
import re
import reprlib
from typing import Any

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.files.numbers import NOT_FINITE, POINT
from bayesopt_kit.goal import VALUE, Goal

COLOUR = re.compile(r"\x1b\[[\d;?]{0,50}[A-Za-z]")
# A comma ends a value, unless a digit follows: 1,5 must not pass for 1.
LABELLED = r"""(?<![\w./-]){name}["']?[ \t]*[=:][ \t]*((?:[^\s,;)}}\]]|,(?=\d))*)"""


class ResultReader:
    """Finds a trial's result in what its program printed."""

    def __init__(self, goal: Goal, pattern: str | None) -> None:
        self._goal = goal
        self._names = goal.needed
        self._pattern = None if pattern is None else self._compile(pattern)

    def read(self, output: str) -> float | dict[str, float]:
        output = COLOUR.sub("", output).replace("\r", "\n")
        if self._pattern is not None:
            outcomes = {name: self._matched(name, self._pattern, output) for name in self._names}
        elif self._goal.named:
            outcomes = {name: _labelled(name, output) for name in self._names}
        elif POINT.is_plain(line := last_line(output)):
            return float(line)
        else:
            found = f"its last line is {reprlib.repr(line)}" if line else "it printed nothing"
            raise InvalidInput(
                f"{found}, not a number; print one, or name the objective in the space file, "
                "or give --pattern"
            )
        return outcomes if self._goal.named else outcomes[VALUE]

    def _compile(self, text: str) -> re.Pattern[str]:
        try:
            pattern = re.compile(text, re.M)
        except re.error as error:
            raise InvalidInput(f"--pattern is not a regular expression: {error}") from None
        if len(self._names) == pattern.groups == 1:
            return pattern
        for name in self._names:
            if name not in pattern.groupindex:
                raise InvalidInput(f"--pattern needs a group for the number: (?P<{name}>\\S+)")
        return pattern

    def _matched(self, name: str, pattern: re.Pattern[str], output: str) -> float:
        group = name if name in pattern.groupindex else 1
        texts = [found[group] for found in pattern.finditer(output) if found[group] is not None]
        if not texts:
            raise InvalidInput(f"--pattern finds no {name} in its output")
        return number(texts[-1], name)


def told(words: list[str], goal: Goal) -> Any:
    """A number, words such as `loss=0.2`, or a JSON object."""
    names, text = goal.needed, " ".join(words).strip()
    if text.startswith("{"):
        try:
            outcomes = json.loads(text)
        except (ValueError, RecursionError):
            raise InvalidInput("the result starts with {, but is not valid JSON") from None
    elif all("=" in word for word in words):
        pairs = [word.rpartition("=") for word in words]
        outcomes = {name: number(value, name) for name, _, value in pairs}
        if len(outcomes) < len(pairs):
            raise InvalidInput(f"an outcome is given twice in {text}")
    elif len(names) == 1 or NOT_FINITE.fullmatch(text):  # A bare NaN is a failure in any study.
        outcomes = dict.fromkeys(names, number(text, "the result"))
    else:
        raise InvalidInput(f"expected {' '.join(f'{name}=NUMBER' for name in names)}")
    if not goal.named and list(outcomes) != [VALUE]:
        raise InvalidInput("this study names no outcomes; give just the number")
    return outcomes if goal.named else outcomes[VALUE]


def number(text: str, name: str) -> float:
    if not POINT.is_plain(text.strip()):
        raise InvalidInput(f"{name} must be a number such as 0.25, got {reprlib.repr(text)}")
    return float(text)


def last_line(output: str) -> str:
    return COLOUR.sub("", output).replace("\r", "\n").strip().rpartition("\n")[2].strip()


def _labelled(name: str, output: str) -> float:
    texts = re.findall(LABELLED.format(name=re.escape(name)), output)
    if not texts:
        raise InvalidInput(f"its output has no {name}=NUMBER")
    return number(texts[-1].rstrip("."), name)
