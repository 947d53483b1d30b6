"""A study as it stood at one moment, and each of its outcomes as arrays."""

import math
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bayesopt_kit.checks import check_option
from bayesopt_kit.errors import InvalidInput, NoResults
from bayesopt_kit.goal import Goal, undominated
from bayesopt_kit.space import Space
from bayesopt_kit.space.axes import Array
from bayesopt_kit.trial import Recommendation, Trial

if TYPE_CHECKING:
    from bayesopt_kit.analysis.model import Model

MIN_MODELLED = 5
# A penalty such as `sys.float_info.max` is cut to this, so that sums and squares stay finite.
LARGEST = 1e100


class Readable(Protocol):
    """What is read of an optimizer."""

    space: Space
    direction: Any
    constraints: Any

    @property
    def policy(self) -> str: ...

    @property
    def trials(self) -> list[Trial]: ...

    def recommend(self) -> Recommendation: ...


class Analysis:
    """Shares its models among all that is made from it.

    Attributes:
        states: How many trials are in each state.
        done: The trials with a result, those outside the space or the limits included.
    """

    def __init__(self, study: Readable) -> None:
        self.trials = study.trials  # First, since catching up may change the space.
        self.space, self.goal = study.space, Goal(study.direction, study.constraints)
        self.policy, self.recommend = study.policy, study.recommend
        self.is_bandit = study.policy == "LinTS"
        self.states = Counter(trial.state for trial in self.trials)
        self.done = [trial for trial in self.trials if trial.state == "done"]
        self._outcomes: dict[str, Outcome] = {}

    @classmethod
    def of(cls, study: "Readable | Analysis") -> "Analysis":
        if isinstance(study, Analysis):
            return study
        if not hasattr(study, "recommend"):
            raise InvalidInput(
                f"expected a study, got a {type(study).__name__}; open a stored one with load"
            )
        return cls(study)

    def outcome(self, name: str | None = None) -> "Outcome":
        """An objective, a limited outcome or any other that was told; by default the first."""
        name = self.goal.first if name is None else name
        told = (key for trial in self.done for key in trial._outcomes or ())
        if name not in self._outcomes:
            check_option(name, "outcome", dict.fromkeys([*self.goal.needed, *told]))
            self._outcomes[name] = Outcome(self, name)
        return self._outcomes[name]

    @cached_property
    def eligible(self) -> list[Trial]:
        return [trial for trial in self.done if trial.is_eligible]

    @cached_property
    def rewards(self) -> Array:
        """The objectives of the eligible trials, `(n, objectives)`, where more is better."""
        return self._uncut_rewards.clip(-LARGEST, LARGEST)

    @cached_property
    def front(self) -> list[int]:
        """The rows of `eligible` that no other beats, best first by the first objective."""
        return undominated(self._uncut_rewards)

    @cached_property
    def _uncut_rewards(self) -> Array:
        signs = self.goal.signs
        rows = [[sign * t.outcomes[name] for name, sign in signs.items()] for t in self.eligible]
        return np.reshape(rows, (-1, len(signs)))


class Outcome:
    """One outcome of the trials inside the space that have it.

    Attributes:
        sign: 1 if more is better, and -1 if less is. Without a direction or a lower limit, less is.
        outside: The trials that have it too, but lie outside the space.
        feasible: For each trial, whether it is within the limits.
    """

    def __init__(self, analysis: Analysis, name: str) -> None:
        goal = analysis.goal
        self.name, self.space, self._is_bandit = name, analysis.space, analysis.is_bandit
        has_floor = goal.limits.get(name, (None, None))[0] is not None
        self.sign = goal.signs.get(name, 1.0 if has_floor else -1.0)
        told = [t for t in analysis.done if math.isfinite(t.outcomes.get(name, math.nan))]
        self.trials = [trial for trial in told if not trial.outside]
        self.outside = [trial for trial in told if trial.outside]
        self.values = self.of(self.trials)
        self.feasible = np.array([trial.feasible for trial in self.trials], dtype=bool)
        self._guide = self.values * self.sign
        if name not in goal.signs:  # Then the best trial is still the objective's.
            self._guide = goal.signs[goal.first] * np.array([trial.value for trial in self.trials])

    def of(self, trials: list[Trial]) -> Array:
        return np.clip([trial.outcomes[self.name] for trial in trials], -LARGEST, LARGEST)

    @cached_property
    def ranking(self) -> Any:
        """The rows from the best to the worst, those within the limits first."""
        return np.lexsort((-self._guide, ~self.feasible))

    @cached_property
    def positions(self) -> Array:
        """The trials in the unit cube, `(n, d)`."""
        rows = [self.space.encode(trial._params) for trial in self.trials]
        return np.reshape(rows, (len(rows), len(self.space.free)))

    @cached_property
    def active(self) -> Any:
        """Which of the `positions` stand for parameters that existed."""
        return self.space.activity(self.positions)

    def anchor(self, *columns: int) -> int | None:
        """The row of the best trial in which these parameters existed."""
        rows = self.ranking[self.active[:, columns].all(1)[self.ranking]]
        return int(rows[0]) if len(rows) else None

    def around(self, row: int, moved: dict[int, Array]) -> Array:
        """A trial's position, with some columns moved to each of `m` places: `(m, d)`.

        A parameter that comes to exist by the move is as in the best trial that had it.
        """
        base = self.positions[row].copy()
        for column in np.flatnonzero(~self.active[row]).tolist():
            if (donor := self.anchor(column)) is not None:
                base[column] = self.positions[donor, column]
        positions = np.tile(base, (max(map(len, moved.values())), 1))
        for column, places in moved.items():
            positions[:, column] = places
        return self.space.snap(positions)

    def allowed(self, positions: Array) -> Any:
        """Which of `(m, d)` positions obey the rules, if the study has them at hand."""
        space = self.space
        return np.array(
            [not space.rules or space.obeys(space.decode(p)) for p in positions.tolist()]
        )

    @cached_property
    def model(self) -> "Model":
        """Raises `NoResults` if there is nothing to model, and `InvalidInput` if it cannot be."""
        if self._is_bandit:
            raise InvalidInput(
                "a bandit has arms, not parameters; plot its progress or regret, or use predict"
            )
        if not self.space.free:
            raise NoResults("there is no model: no parameter varies")
        if len(self.trials) < MIN_MODELLED:
            raise NoResults(
                f"there is no model yet: it needs {MIN_MODELLED} results, "
                f"and the study has {len(self.trials)}"
            )
        if not np.ptp(self.values):
            raise NoResults("there is no model yet: every result is the same")
        from bayesopt_kit.analysis.model import Model  # Loads torch.

        return Model(self.space, self.positions, self.values, self.sign)
