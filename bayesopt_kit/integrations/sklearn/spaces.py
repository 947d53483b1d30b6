"""Whatever `RandomizedSearchCV` takes as `param_distributions`, as a `Space`."""

from collections.abc import Callable, Collection, Mapping, Set
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.integrations.lists import distinct, is_number, listed
from bayesopt_kit.space import Choice, Float, Int, Parameter, Params, Space
from bayesopt_kit.space.space import Rule

WHICH = "(which dict)"
A_NUMBER = "(a number)"
# A search is drawn to bounds that a random draw never hits, such as the 0 of `uniform(0, 4)`.
TAIL = 0.001
QUANTILES = 2_000  # A discrete distribution's values are those at this many quantiles.
DRAWS = 200  # These stand for a distribution that can only be drawn from.
FEW_NUMBERS = 4


class Translation:
    """`space` is what is searched, and `settings` turns its points into an estimator's settings."""

    def __init__(self, given: Any, random_state: np.random.RandomState) -> None:
        dicts = [given] if isinstance(given, Mapping) else given
        if not (dicts and all(isinstance(each, Mapping) for each in dicts)):
            raise InvalidInput("the space must be a dict of parameters, or a list of such dicts")
        self._random_state = random_state
        self._declared: dict[str, Parameter] = {WHICH: Choice(range(len(dicts)))}
        self._setting: dict[str, str] = {}  # For each declared name, the estimator's.
        self._quantile: dict[str, Callable[[float], Any]] = {}
        self._laws: dict[tuple[float, ...], int] = {}
        rules: list[Rule] = []
        for index, each in enumerate(dicts):
            suffix = f" in dict {index}" if len(dicts) > 1 else ""
            for setting, values in each.items():
                self._declare(setting, values, index, suffix)
            rules += [partial(self._obeys, index, rule) for rule in getattr(each, "rules", ())]
        self.space = Space(self._declared, rules)

    def settings(self, point: Params) -> Params:
        values = point | {
            n: float(ppf(point[n] % 1)) for n, ppf in self._quantile.items() if n in point
        }
        # The number of a mixed list comes later than its stand-in, and so replaces it.
        return {self._setting[name]: value for name, value in values.items() if name != WHICH}

    def _obeys(self, index: int, rule: Rule, point: Params) -> Any:
        return point[WHICH] != index or rule(self.settings(point))

    def _declare(self, setting: str, values: Any, index: int, suffix: str) -> None:
        if not isinstance(setting, str):
            raise InvalidInput(f"a parameter's name must be a string, got {setting!r}")
        name = setting + suffix
        parameter = self._parameter(name, values)
        when = {parent + suffix: wanted for parent, wanted in (parameter.when or {}).items()}
        parameter = replace(parameter, when=when | {WHICH: [index]} if suffix else when)
        parts = {name: parameter} if isinstance(values, Parameter) else _split(name, parameter)
        self._declared |= parts
        self._setting |= dict.fromkeys(parts, setting)

    def _parameter(self, name: str, values: Any) -> Parameter:
        if isinstance(values, Parameter):
            return values
        if isinstance(values, range) and values:
            low, high = sorted([values[0], values[-1]])
            return Int(low, high, step=abs(values.step))
        if hasattr(values, "rvs"):
            return self._distribution(name, values)
        if values is None or isinstance(values, str | int | float | np.generic):
            return Choice([values])
        if isinstance(values, Collection) and not isinstance(values, Set | Mapping):
            return listed(values)
        raise InvalidInput(
            f"parameter {name!r}: expected a list, a distribution, or a Float, Int, Ordinal or "
            f"Choice; got a {type(values).__name__}"
        )

    def _distribution(self, name: str, law: Any) -> Parameter:
        if not hasattr(law, "ppf"):
            return listed([law.rvs(random_state=self._random_state) for _ in range(DRAWS)])
        landmarks = tuple(law.ppf([TAIL, 0.5, 1 - TAIL]))
        if not np.isfinite(landmarks).all():
            raise InvalidInput(f"parameter {name!r}: its distribution has invalid arguments")
        if not hasattr(law, "pmf"):
            self._quantile[name] = law.ppf
            # Each law's quantiles get an interval of their own, or all would be declared alike.
            start = self._laws.setdefault(landmarks, len(self._laws))
            return Float(start + TAIL, start + 1 - TAIL)
        if getattr(law, "dist", law).name == "randint":
            return Int(*law.support())
        values = law.ppf((np.arange(QUANTILES) + 0.5) / QUANTILES)
        return listed(values if (values % 1).any() else values.astype(int))


def _split(name: str, parameter: Parameter) -> dict[str, Parameter]:
    """In a list such as `[None, 2, 4, 8, 16, 32]`, the numbers keep their order."""
    values = distinct(parameter.values) if isinstance(parameter, Choice) else []
    numbers = [value for value in values if is_number(value)]
    if len(numbers) <= FEW_NUMBERS:
        return {name: parameter}
    others = [value for value in values if not is_number(value)]
    return {
        name: Choice([A_NUMBER, *others], when=parameter.when),
        f"{name} {A_NUMBER}": replace(listed(numbers), when={name: [A_NUMBER]}),
    }
