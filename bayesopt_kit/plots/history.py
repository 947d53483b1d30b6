"""Plots against the order of the trials: progress and regret."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesopt_kit.analysis import Analysis, Outcome, Readable
from bayesopt_kit.analysis.scales import is_wide
from bayesopt_kit.checks import check_option
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.plots import canvas
from bayesopt_kit.plots.canvas import BEST, BLUE, GREY, INK, RED, dots, label
from bayesopt_kit.plots.rulers import Gauge, draw_limits, set_log, whole_numbers
from bayesopt_kit.regret import Truth, cumulative_regret, simple_regret
from bayesopt_kit.space.axes import Array

Runs = Optimizer | Sequence[Optimizer]

MAX_ARMS = 8
MAX_VERTICES = 2_000


def progress(
    study: Readable | Analysis, outcome: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """Each result, and the best so far. For a bandit, the mean reward and the arms' shares."""
    analysis = Analysis.of(study)
    results = analysis.outcome(outcome)
    if analysis.is_bandit:
        return _bandit_progress(results, ax)
    ax = canvas.panel(ax)
    elsewhere = results.of(results.outside)
    gauge = Gauge(np.append(results.values, elsewhere), results.sign)
    ids, values = np.array([trial.id for trial in results.trials]), gauge.held(results.values)
    within = results.feasible
    dots(ax, ids[within], values[within], c=BLUE, label="done")
    dots(ax, ids[~within], values[~within], c=GREY, label="breaks a limit")
    hollow = {"c": "none", "ec": GREY, "linewidths": 1, "label": "outside the space"}
    dots(ax, [trial.id for trial in results.outside], gauge.held(elsewhere), **hollow)
    if results.name in analysis.goal.signs and within.any():
        best = results.sign * np.maximum.accumulate(results.sign * values[within])
        turns = np.flatnonzero(np.diff(best, prepend=np.inf))
        steps = np.append(ids[within][turns], analysis.trials[-1].id)
        ax.step(steps, best[[*turns, -1]], where="post", color=INK, label="best so far")
        top = results.ranking[0]
        ax.scatter(ids[top], values[top], **BEST, label=f"best: {label(results.values[top])}")
    gauge.lay(ax, "y", results.name)
    draw_limits(ax, "y", analysis.goal.limits.get(results.name))
    _draw_unfinished(ax, analysis, results)
    if not len(ids) + len(elsewhere):
        canvas.say(ax, "No results yet")
        ax.set_yticks([])
    ax.set_xlabel("trial")
    ax.xaxis.set_major_locator(whole_numbers())
    canvas.legend_above(ax)
    return canvas.finished(ax)


def _draw_unfinished(ax: Axes, analysis: Analysis, results: Outcome) -> None:
    """What has no result is marked along the worse edge, and so is kept off the scale."""
    marks = {
        "failed": {"marker": "x", "c": RED, "linewidths": 1.2},
        "stopped": {"marker": "|", "c": GREY, "linewidths": 1.4},
    }
    height = 0.02 if results.sign > 0 else 0.98
    for state, style in marks.items():
        if ids := [trial.id for trial in analysis.trials if trial.state == state]:
            ax.margins(y=0.09)
            ax.update_datalim([(ids[0], 1), (ids[-1], 1)], updatey=False)
            along = ax.get_xaxis_transform()
            dots(ax, ids, [height] * len(ids), transform=along, label=state, alpha=0.9, **style)


def _bandit_progress(results: Outcome, ax: Axes | None) -> Figure:
    """Given axes, it draws the reward alone."""
    axes = canvas.panels(2, (9, 2.4), sharex=True) if ax is None else [ax]
    count = len(results.trials)
    window = max(1, min(count // 3, max(20, count // 20)))
    axes[0].set_ylabel(f"mean of the last {window:,} results")
    axes[-1].set_xlabel("round")
    if not count:
        canvas.say(axes[0], "No rounds with a reward are kept")
        return canvas.finished(*axes)
    ends = window + _thinned(count - window + 1)
    rounds = np.array([trial.id for trial in results.trials])[ends - 1]

    def moving_mean(values: Any) -> Array:
        sums = np.append(0, np.cumsum(values))
        return (sums[ends] - sums[ends - window]) / window

    axes[0].plot(rounds, moving_mean(results.values), color=BLUE)
    if ax is None:
        played = np.array([repr(trial._params["arm"]) for trial in results.trials])
        names = {repr(t._params["arm"]): t._params["arm"] for t in results.trials}
        arms = [arm for arm, _ in Counter(played.tolist()).most_common(MAX_ARMS)]
        layers = axes[1].stackplot(rounds, [moving_mean(played == arm) for arm in arms], alpha=0.8)
        axes[1].set(ylim=(0, 1), ylabel="share of those rounds")
        axes[1].yaxis.set_major_formatter(PercentFormatter(1))
        labels = [label(names[arm], 20) for arm in arms]
        axes[1].legend(layers, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return canvas.finished(*axes)


def regret(
    studies: Runs | Mapping[str, Runs],
    optimum: Any,
    truth: Truth = None,
    *,
    kind: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The mean regret of each group of runs, with a band of one standard error.

    Args:
        studies: A study, a list of runs, or either under each of several labels.
        optimum, truth: As for `cumulative_regret`.
        kind: `"cumulative"` or `"simple"`. By default both; for bandits or given axes, the first.
    """
    labelled = studies if isinstance(studies, Mapping) else {"": studies}
    groups = {
        k: [runs] if isinstance(runs, Optimizer) else list(runs) for k, runs in labelled.items()
    }
    everyone = [study for runs in groups.values() for study in runs]
    if not (groups and all(groups.values()) and all(isinstance(s, Optimizer) for s in everyone)):
        raise InvalidInput("regret takes a study, a list of studies, or a dict of either")
    measures = {"cumulative": cumulative_regret, "simple": simple_regret}
    if kind is None and (ax is not None or any(study.policy == "LinTS" for study in everyone)):
        kind = "cumulative"
    if kind is not None:
        check_option(kind, "kind", measures)
        measures = {kind: measures[kind]}
    axes = canvas.panels(len(measures), (4.8, 3.3), len(measures)) if ax is None else [ax]
    for ax, (name, measure) in zip(axes, measures.items(), strict=True):
        curves = [[measure(study, optimum, truth) for study in runs] for runs in groups.values()]
        lines = [_draw_mean(ax, runs) for runs in curves]
        means = np.concatenate([line.get_ydata() for line in lines])
        if name == "simple" and len(positive := means[means > 0]) and is_wide(positive):
            set_log(ax, "y", positive.max() / positive.min())
            ax.set_ylim(positive.min() / 2, positive.max() * 2)
        ax.set(xlabel="results", ylabel=f"{name} regret")
        if isinstance(studies, Mapping) and ax is axes[0]:
            ax.legend(lines, map(label, groups), frameon=False)
    return canvas.finished(*axes)


def _draw_mean(ax: Axes, curves: list[Array]) -> Any:
    """As far as the shortest run goes, and from where every run has a best trial."""
    kept = _thinned(min(map(len, curves)))
    rows = np.array([curve[kept] for curve in curves])
    finite = np.isfinite(rows).all(0)
    counts, rows = kept[finite] + 1, rows[:, finite]
    (line,) = ax.plot(counts, mean := rows.mean(0), marker="o" if len(counts) == 1 else "")
    if len(curves) > 1:
        error = rows.std(0, ddof=1) / len(curves) ** 0.5
        ax.fill_between(
            counts, mean - error, mean + error, color=line.get_color(), alpha=0.18, lw=0
        )
    return line


def _thinned(count: int) -> Any:
    """As many of the indices below `count` as can be seen."""
    return np.linspace(0, count - 1, min(count, MAX_VERTICES)).round().astype(int)
