"""The advice, the plots and the best trials as one HTML page that needs nothing else."""

import base64
import io
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from bayesopt_kit.advice.summary import MAX_OBJECTIVES, leaders, summarise, trials_table
from bayesopt_kit.analysis import Analysis
from bayesopt_kit.atomic import replacing
from bayesopt_kit.errors import InvalidInput, NoResults
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.plots.front import pareto_front
from bayesopt_kit.plots.history import progress, regret
from bayesopt_kit.plots.page import PAGE
from bayesopt_kit.plots.parameters import effects, importance
from bayesopt_kit.plots.slices import surface
from bayesopt_kit.space.axes import Axis, ListAxis, RangeAxis
from bayesopt_kit.text import html_table, printable, shown

MAX_ROWS = 10
# Text stays text, so the browser finds fonts for it; and one study always gives the same bytes.
STYLE: Any = ["default", {"svg.fonttype": "none", "svg.hashsalt": "report"}]


def write_report(
    study: Optimizer,
    path: str | os.PathLike[str],
    *,
    title: str = "Study report",
    optimum: Any = None,
) -> None:
    """Write the page, whole or not at all. With the known `optimum`, it also shows regret."""
    analysis = Analysis.of(study)
    with replacing(path) as file, matplotlib.style.context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        sections = list(_sections(analysis))
        if optimum is not None:
            sections.append(_section("Regret", _image(regret(study, optimum), "Regret")))
        file.write(PAGE.substitute(title=escape(printable(title)), body="\n".join(sections)))


def _sections(analysis: Analysis) -> Iterator[str]:
    goal = analysis.goal
    headline, *advice = summarise(analysis).paragraphs
    yield _caption(headline)
    yield f'<div class="advice">{"".join(f"<p>{escape(words)}</p>" for words in advice)}</div>'
    if len(goal.needed) > 1:
        words = "The marked trials are within the limits, and no other trial beats them."
        yield _plot("Trade-off", partial(pareto_front, analysis), words)
    for name in list(goal.signs)[:MAX_OBJECTIVES]:
        yield from _outcome_sections(analysis, name)
    if analysis.eligible and not analysis.is_bandit:
        heading = "Best trials" if len(goal.signs) == 1 else "Along the Pareto front"
        yield _section(heading, _scrolling(trials_table(analysis, leaders(analysis, MAX_ROWS))))
    if reasons := Counter(trial.reason for trial in analysis.trials if trial.state == "failed"):
        rows = [(count, reason) for reason, count in reasons.most_common(MAX_ROWS)]
        yield _section("Failures", _scrolling(html_table(["trials", "reason"], rows)))
    if not analysis.is_bandit:
        ranges = [(a.name, _range(a), _conditions(analysis, a)) for a in analysis.space.axes]
        yield _section("Space", _scrolling(html_table(["parameter", "values", "when"], ranges)))


def _outcome_sections(analysis: Analysis, name: str) -> Iterator[str]:
    which = f": {printable(name)}" if len(analysis.goal.signs) > 1 else ""
    yield _plot(f"Progress{which}", partial(progress, analysis, name))
    if analysis.is_bandit:
        return
    try:
        model = analysis.outcome(name).model
    except (NoResults, InvalidInput) as error:
        yield _section(f"Parameters{which}", _caption(f"Not shown, since {error}."))
        return
    yield _plot(
        f"Importance{which}",
        partial(importance, analysis, name),
        f"From here on the plots show a model, which explains {model.explained:.0%} of the "
        "variance of held-out results.",
    )
    yield _plot(
        f"Effects{which}",
        partial(effects, analysis, outcome=name),
        "Each line moves one parameter away from the best trial. The dots differ in all of them.",
    )
    if len(analysis.space.free) > 1:
        yield _plot(
            f"Surface{which}",
            partial(surface, analysis, outcome=name),
            "The two most important parameters, the others held at the best. Lighter is better.",
        )


def _plot(heading: str, draw: Callable[[], Figure], words: str = "") -> str:
    try:
        return _section(heading, _caption(words) + _image(draw(), heading))
    except NoResults as error:
        return _section(heading, _caption(f"Not shown, since {error}."))


def _image(figure: Figure, description: str) -> str:
    """As an image, an SVG can neither run a script nor clash with another's ids."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">'


def _section(heading: str, html: str) -> str:
    return f"<section><h2>{escape(heading)}</h2>{html}</section>"


def _caption(words: str) -> str:
    return f'<p class="caption">{escape(words)}</p>' if words else ""


def _scrolling(table: str) -> str:
    return f'<div class="scroll" tabindex="0">{table}</div>'


def _range(axis: Axis) -> str:
    if isinstance(axis, ListAxis):
        return ", ".join(map(shown, axis.values[:100])) + ", …" * (axis.size > 100)
    assert isinstance(axis, RangeAxis)
    step = f", in steps of {axis.step}" if axis.step is not None else ""
    words = f"{shown(axis.low)} to {shown(axis.top)}{step}{', log scale' if axis.log else ''}"
    return words if axis.size > 1 else shown(axis.low)


def _conditions(analysis: Analysis, axis: Axis) -> str:
    needs = analysis.space.conditions.get(axis.name, ())
    words = (f"{c.parent.name} is {' or '.join(map(shown, c.values))}" for c in needs)
    return " and ".join(words) or "always"
