"""How much each parameter matters, and which way."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesopt_kit.analysis import Analysis, Outcome, Readable
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.plots import canvas
from bayesopt_kit.plots.canvas import BEST, BLUE, GREY, RED, dots, label
from bayesopt_kit.plots.rulers import Gauge, Ruler, column_of
from bayesopt_kit.space.axes import Array

MAX_BARS, USUAL_PANELS, MAX_PANELS = 20, 12, 100


def importances(study: Readable | Analysis, outcome: str | None = None) -> dict[str, float]:
    """For each parameter that varies, its share of the model's variance, the largest first.

    These are Sobol's total indices, so with interactions they add up to more than 1.
    """
    results = Analysis.of(study).outcome(outcome)
    total = results.model.shares.total
    return {results.space.free[c].name: float(total[c]) for c in by_importance(results)}


def by_importance(results: Outcome) -> list[int]:
    return np.argsort(-results.model.shares.total, kind="stable").tolist()


def importance(
    study: Readable | Analysis, outcome: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """The largest `importances`, each split into its own part and its interactions."""
    results = Analysis.of(study).outcome(outcome)
    model = results.model
    notable = np.count_nonzero(model.shares.total >= 0.005)
    columns = by_importance(results)[: np.clip(notable, USUAL_PANELS, MAX_BARS)]
    alone, total = (share[columns] for share in model.shares)
    ax = canvas.panel(ax, (9, 0.9 + 0.3 * len(columns)))
    rows = np.arange(len(columns))
    ax.barh(rows, alone, 0.7, color=BLUE, label="alone")
    bars = ax.barh(rows, total - alone, 0.7, alone, color=BLUE, alpha=0.35, label="with others")
    ax.bar_label(bars, [f"{share:.0%}" for share in total], padding=3, fontsize=9)
    ax.set_yticks(rows, [label(results.space.free[column].name, 30) for column in columns])
    name = f"{label(results.name)}{', on a log scale' if model.is_logarithmic else ''}"
    rest = len(results.space.free) - len(columns)
    ax.set(
        xlabel=f"share of the variance of {name}" + f" ({rest} lesser ones not shown)" * (rest > 0),
        xlim=(0, max(total.max(), 0.01) * 1.1),
        ylim=(len(columns) - 0.4, -0.6),
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(False, axis="y")
    canvas.legend_above(ax)
    warn_if_rough(ax, results)
    return canvas.finished(ax)


def effects(
    study: Readable | Analysis,
    params: Iterable[str] | str | None = None,
    outcome: str | None = None,
) -> Figure:
    """The outcome as each parameter alone moves from the best trial, with a 95% band.

    Args:
        params: By default the 12 most important.
    """
    results = Analysis.of(study).outcome(outcome)
    if params is None:
        columns = by_importance(results)[:USUAL_PANELS]
    else:
        names = [params] if isinstance(params, str) else params
        columns = [column_of(results, name) for name in names]
        if not 1 <= len(columns) <= MAX_PANELS:
            raise InvalidInput(f"effects takes 1 to {MAX_PANELS} parameters, got {len(columns)}")
    across = 2 if len(columns) == 4 else min(len(columns), 3)
    size = {1: (7.0, 3.6), 2: (4.8, 3.0), 3: (3.3, 2.7)}[across]
    axes = canvas.panels(len(columns), size, across, sharey=True)
    gauge = Gauge(results.values, results.sign)
    gauge.lay(axes[0], "y", results.name)
    middles = [_draw_effect(ax, results, c, gauge) for ax, c in zip(axes, columns, strict=True)]
    axes[0].set_ylim(gauge.view(np.concatenate(middles)))
    for ax in axes[across::across]:
        ax.set_ylabel(axes[0].get_ylabel())
    canvas.legend_above(*axes)
    warn_if_rough(axes[across - 1], results)
    return canvas.finished(*axes)


def _draw_effect(ax: Axes, results: Outcome, column: int, gauge: Gauge) -> Array:
    model, anchor = results.model, results.anchor(column)
    if anchor is None:
        ax.set(xlabel=label(results.space.free[column].name), xticks=[])
        canvas.say(ax, "In no finished trial")
        return np.empty(0)
    ruler = Ruler(results, column, resolution=80)
    ruler.lay(ax, "x")
    rows = np.flatnonzero(results.active[:, column])
    places = ruler.scattered(results.positions[rows])
    dots(ax, places, gauge.held(results.values[rows]), c=GREY, alpha=0.4, label="trials")
    positions = results.around(anchor, {column: ruler.grid})
    middle, low, high = np.where(results.allowed(positions), model.band(positions), np.nan)
    if anchor != results.ranking[0]:
        ax.set_xlabel(f"{ax.get_xlabel()} (best trial that has it)")
    words = "with the others held at the best"
    if ruler.axis.ordered:
        marker = "." if ruler.axis.size <= 20 else ""
        ax.plot(ruler.places, middle, color=BLUE, marker=marker, label=words)
        ax.fill_between(ruler.places, low, high, color=BLUE, alpha=0.2, lw=0, label="95% band")
    else:
        ax.plot(ruler.places, middle, "o", color=BLUE, label=words)
        ax.vlines(ruler.places, low, high, color=BLUE, alpha=0.3, lw=9, label="95% band")
    at_best = ruler.at(results.positions[anchor, [column]]), gauge.held(results.values[anchor])
    ax.scatter(*at_best, **BEST, label="best trial")
    return middle[np.isfinite(middle)]


def warn_if_rough(ax: Axes, results: Outcome) -> None:
    if not results.model.is_trusted:
        words = f"Rough: the model explains only {results.model.explained:.0%}"
        ax.set_title(words, loc="right", fontsize=9, color=RED)
