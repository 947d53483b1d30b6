"""The trade-off between objectives."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesopt_kit.analysis import Analysis, Outcome, Readable
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.plots import canvas
from bayesopt_kit.plots.canvas import BLUE, GREY, INK, ORANGE, dots
from bayesopt_kit.plots.rulers import SIDES, Gauge, draw_limits

MAX_PAIRED = 4


def pareto_front(
    study: Readable | Analysis,
    x: str | None = None,
    y: str | None = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """The trials by two outcomes, with `pareto_front` marked.

    By default, each pair of the first four objectives; a lone objective is paired with a limit.
    """
    analysis = Analysis.of(study)
    goal = analysis.goal
    names = list(goal.signs) if len(goal.signs) > 1 else goal.needed
    pairs = list(combinations(names[:MAX_PAIRED], 2))
    if x is not None or y is not None:
        others = [name for name in names if name not in (x, y)] or names
        pairs = [(x or others[0], y or others[0])]
    if not pairs:
        raise InvalidInput("a Pareto front needs two objectives, or an objective and a limit")
    if ax is not None or len(pairs) == 1:
        axes = [canvas.panel(ax, (7, 4.2))]
    else:
        axes = canvas.panels(len(pairs), (3.4, 3), 3)
    for panel, pair in zip(axes, pairs, strict=False):
        _draw(panel, analysis, *map(analysis.outcome, pair))
    canvas.legend_above(*axes)
    return canvas.finished(*axes)


def _draw(ax: Axes, analysis: Analysis, across: Outcome, up: Outcome) -> None:
    ids, rows_across, rows_up = np.intersect1d(
        [t.id for t in across.trials], [t.id for t in up.trials], return_indices=True
    )
    gauges = Gauge(across.values, across.sign), Gauge(up.values, up.sign)
    x, y = gauges[0].held(across.values[rows_across]), gauges[1].held(up.values[rows_up])
    on_front = np.isin(ids, [analysis.eligible[row].id for row in analysis.front])
    within = across.feasible[rows_across]
    dots(ax, x[~within], y[~within], c=GREY, label="breaks a limit")
    dots(ax, x[within & ~on_front], y[within & ~on_front], c=BLUE, alpha=0.45, label="beaten")
    words = "Pareto front" if len(analysis.goal.signs) > 1 else "best"
    style = {"c": ORANGE, "ec": INK, "linewidths": 0.6, "alpha": 1, "zorder": 3}
    size = 42 if on_front.sum() < 100 else 12
    dots(ax, x[on_front], y[on_front], s=size, label=words, **style)
    if {across.name, up.name} == set(analysis.goal.signs):
        order = np.argsort(-across.sign * x[on_front])
        ax.step(x[on_front][order], y[on_front][order], where="post", color=INK, linewidth=1)
    for side, outcome, gauge in zip(SIDES, (across, up), gauges, strict=True):
        gauge.lay(ax, side, outcome.name)
        draw_limits(ax, side, analysis.goal.limits.get(outcome.name))
    if not len(ids):
        canvas.say(ax, "No results yet")
