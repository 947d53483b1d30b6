"""The model over two parameters."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from bayesopt_kit.analysis import Analysis, Outcome, Readable
from bayesopt_kit.analysis.scales import is_wide
from bayesopt_kit.errors import InvalidInput, NoResults
from bayesopt_kit.plots import canvas
from bayesopt_kit.plots.canvas import BEST, INK, RED, dots, label
from bayesopt_kit.plots.parameters import by_importance, warn_if_rough
from bayesopt_kit.plots.rulers import Gauge, Ruler, column_of

RESOLUTION = 60
MAX_DOTS = 1_000  # More would hide the surface.


def surface(
    study: Readable | Analysis,
    x: str | None = None,
    y: str | None = None,
    outcome: str | None = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """The outcome over two parameters, by default the most important, the rest as at the best.

    What a rule forbids is left blank.
    """
    analysis = Analysis.of(study)
    results = analysis.outcome(outcome)
    model = results.model
    columns, anchor = _pair(results, x, y)
    across, up = (Ruler(results, column, RESOLUTION) for column in columns)
    grids = np.meshgrid(across.grid, up.grid)
    positions = results.around(anchor, dict(zip(columns, map(np.ravel, grids), strict=True)))
    gauge = Gauge(results.values, results.sign)
    values = model.values(model.levels(positions))
    values = values.clip(*gauge.view(values))
    values[~results.allowed(positions)] = np.nan
    heights = np.ma.masked_invalid(values.reshape(grids[0].shape))

    ax = canvas.panel(ax, (7.5, 4.8))
    across.lay(ax, "x")
    up.lay(ax, "y")
    norm = LogNorm() if is_wide(heights.compressed()) else Normalize()
    colours = "viridis" if results.sign > 0 else "viridis_r"
    mesh = ax.pcolormesh(across.edges(), up.edges(), heights, cmap=colours, norm=norm)
    mesh.set_rasterized(True)
    if min(heights.shape) >= 10 and across.axis.ordered and up.axis.ordered and np.ptp(heights):
        levels = norm.inverse(np.linspace(0, 1, 12)[1:-1])
        style: Any = {"colors": "white", "linewidths": 0.5, "alpha": 0.5, "linestyles": "solid"}
        ax.contour(across.places, up.places, heights, np.unique(levels), **style)
    bar = ax.figure.colorbar(
        mesh, ax=ax, format="{x:g}", label=f"{label(results.name)}, by the model"
    )
    bar.outline.set_visible(False)
    ax.grid(False)

    _draw_trials(ax, analysis, results, (across, up))
    at_best = (ruler.at(results.positions[anchor, [ruler.column]]) for ruler in (across, up))
    ax.scatter(*at_best, **BEST, clip_on=False, label="best trial")
    canvas.legend_above(ax)
    warn_if_rough(ax, results)
    return canvas.finished(ax, bar.ax)


def _pair(results: Outcome, x: str | None, y: str | None) -> tuple[list[int], int]:
    """Two columns, and the row of the best trial that had both."""
    if len(results.space.free) < 2 or (x is not None and x == y):
        raise InvalidInput("a surface needs two parameters that vary")
    across, up = (
        by_importance(results) if name is None else [column_of(results, name)] for name in (x, y)
    )
    for first in across:
        for second in up:
            if first != second and (anchor := results.anchor(first, second)) is not None:
                return [first, second], anchor
    raise NoResults("no finished trial has both parameters")


def _draw_trials(
    ax: Axes, analysis: Analysis, results: Outcome, rulers: tuple[Ruler, Ruler]
) -> None:
    space, columns = results.space, [ruler.column for ruler in rulers]
    failed = [t._params for t in analysis.trials if t.state == "failed" and not t.outside]
    kinds = {
        "trials": (results.positions, {"c": "white", "ec": INK, "linewidths": 0.5}),
        "failed": (
            np.reshape([space.encode(params) for params in failed], (-1, len(space.free))),
            {"marker": "x", "c": RED, "linewidths": 1.2},
        ),
    }
    for name, (positions, style) in kinds.items():
        with_both = positions[space.activity(positions)[:, columns].all(1)]
        thinned = with_both[:: len(with_both) // MAX_DOTS + 1]
        x, y = (ruler.scattered(thinned) for ruler in rulers)
        dots(ax, x, y, label=name, alpha=0.85, **style)
