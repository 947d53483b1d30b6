"""How a parameter or an outcome is laid along one side of a plot."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from bayesopt_kit.analysis import Outcome
from bayesopt_kit.analysis.scales import is_wide
from bayesopt_kit.checks import check_option
from bayesopt_kit.plots.canvas import RED, label
from bayesopt_kit.space.axes import Array, RangeAxis

Side = Literal["x", "y"]
SIDES: tuple[Side, Side] = ("x", "y")

MAX_LISTED = 16
# Results past a gap this many times the span of all the better ones are off the scale.
OUTLYING = 30.0


def column_of(outcome: Outcome, name: str) -> int:
    names = [axis.name for axis in outcome.space.free]
    check_option(name, "a parameter that varies", names)
    return names.index(name)


class Ruler:
    """A parameter. A range is drawn in its own units, and listed values at 0, 1, 2...

    Attributes:
        grid: The positions at which the model is read.
        places: Where they are drawn.
    """

    def __init__(self, outcome: Outcome, column: int, resolution: int) -> None:
        self.column = column
        self.axis = axis = outcome.space.free[column]
        self.is_range = isinstance(axis, RangeAxis)
        if axis.size <= resolution and (axis.ordered or axis.size <= MAX_LISTED):
            self.grid = np.array([axis.position(axis.nth(i)) for i in range(int(axis.size))])
        elif axis.ordered:
            self.grid = np.unique(axis.snap(np.linspace(0, 1, resolution)))
        else:  # Too many to show, so those of the best trials.
            ranked = outcome.ranking[outcome.active[outcome.ranking, column]]
            self.grid = np.sort(list(dict.fromkeys(outcome.positions[ranked, column]))[:MAX_LISTED])
        self.places = self.at(self.grid)

    def at(self, positions: Array) -> Array:
        """NaN for a choice that is not shown."""
        if self.is_range:
            return np.array([self.axis.value_at(p) for p in positions.tolist()], dtype=float)
        if self.axis.ordered:
            return np.floor(positions * self.axis.size)
        index = {position: i for i, position in enumerate(self.grid.tolist())}
        return np.array([index.get(p, np.nan) for p in positions.tolist()], dtype=float)

    def scattered(self, points: Array) -> Array:
        """The places of `(m, d)` trials. Listed values are spread, so that all can be seen."""
        places = self.at(points[:, self.column])
        if self.is_range:
            return places
        return places + np.random.default_rng(self.column).uniform(-0.17, 0.17, len(places))

    def edges(self) -> Array:
        """Of a cell around each place."""
        places, axis = self.places, self.axis
        if not self.is_range:
            return np.r_[places[0] - 0.5, (places[1:] + places[:-1]) / 2, places[-1] + 0.5]
        is_log = isinstance(axis, RangeAxis) and axis.log
        scaled = np.log(places) if is_log else places
        padded = np.pad(scaled, 1, "reflect", reflect_type="odd")
        middles = padded[1:] / 2 + padded[:-1] / 2
        return np.exp(middles) if is_log else middles

    def lay(self, ax: Axes, side: Side) -> None:
        axis, line = self.axis, ax.xaxis if side == "x" else ax.yaxis
        title = label(axis.name)
        if isinstance(axis, RangeAxis):
            if axis.log:
                set_log(ax, side, axis.high / axis.low)
            elif axis.integer:
                line.set_major_locator(whole_numbers())
        else:
            every = -(-len(self.grid) // MAX_LISTED)
            names = [label(axis.value_at(position), 18) for position in self.grid[::every]]
            crowded = side == "x" and max(map(len, names)) * len(names) > 28
            tilt: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
            line.set_ticks(self.places[::every], names, **tilt if crowded else {})
            ax.set(**{f"{side}lim": self.edges()[[0, -1]]})
            if not axis.ordered and len(self.grid) < axis.size:
                title += f" (best {len(self.grid)} of {axis.size:,})"
        line.set_label_text(title)


class Gauge:
    """An outcome: logarithmic if it spans orders of magnitude, and not flattened by a few."""

    def __init__(self, values: Array, sign: float) -> None:
        self.low, self.high = -np.inf, np.inf
        self._values = values
        if len(values) >= 5:
            self._cut_off_outliers(sign)
        self.is_log = is_wide(self.held(values))

    def _cut_off_outliers(self, sign: float) -> None:
        """Penalties and diverged runs. They are at most half of the results."""
        losses = np.sort(-sign * self._values)
        spans, gaps = losses[:-1] - losses[0], np.diff(losses)
        cliffs = (gaps > OUTLYING * spans) & (spans > 0) & (np.arange(len(gaps)) >= len(gaps) // 2)
        if cliffs.any():
            last = losses[cliffs.argmax()]
            edge = -sign * (last + 0.1 * (last - losses[0]))
            self.low, self.high = (edge, np.inf) if sign > 0 else (-np.inf, edge)

    def held(self, values: Any) -> Array:
        return np.clip(values, self.low, self.high)

    def view(self, modelled: Array) -> tuple[float, float]:
        """Limits that take in the results, and a model's values unless they stray far."""
        held = self.held(self._values)
        if self.is_log:
            held, modelled = np.log(held), np.log(modelled[modelled > 0])
        span = np.ptp(held)
        seen = np.append(held, modelled.clip(held.min() - span / 4, held.max() + span / 4))
        limits = np.array([seen.min() - span / 15, seen.max() + span / 15])
        low, high = np.exp(limits) if self.is_log else limits
        return low, high

    def lay(self, ax: Axes, side: Side, name: str) -> None:
        held = self.held(self._values)
        if self.is_log:
            set_log(ax, side, held.max() / held.min())
        beyond = np.count_nonzero(held != self._values)
        note = f" ({beyond:,} off the scale, at its edge)" if beyond else ""
        ax.set(**{f"{side}label": label(name) + note})


def whole_numbers() -> MaxNLocator:
    return MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def set_log(ax: Axes, side: Side, ratio: float) -> None:
    """With ticks as people type them, for values that span a factor of `ratio`."""
    ax.set(**{f"{side}scale": "log"})
    line = ax.xaxis if side == "x" else ax.yaxis
    if ratio < 5:
        line.set_major_locator(MaxNLocator(4))
    elif ratio < 100:
        line.set_major_locator(LogLocator(subs=(1, 2, 5)))
    line.set_major_formatter("{x:g}")
    line.set_minor_formatter(NullFormatter())


def draw_limits(ax: Axes, side: Side, limits: tuple[float | None, float | None] | None) -> None:
    draw = ax.axvline if side == "x" else ax.axhline
    for index, bound in enumerate(bound for bound in limits or () if bound is not None):
        draw(bound, color=RED, linestyle="--", linewidth=1, label=None if index else "limit")
