"""The advice put together, as text and for notebooks."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

from bayesopt_kit.advice.bounds import Bound, in_words, pressed_bounds
from bayesopt_kit.advice.choice import pick, pick_arm
from bayesopt_kit.advice.outlook import Verdict, outlook
from bayesopt_kit.analysis import Analysis
from bayesopt_kit.space import Params
from bayesopt_kit.text import counted, html_table, printable, shown, shown_point
from bayesopt_kit.trial import Trial

MAX_OBJECTIVES = 4  # Each needs a model of its own, so the bounds of later ones are not checked.
MANY_FAILURES = 0.2


@dataclass(frozen=True, repr=False)
class Summary:
    """Prints as plain words. The fields hold the same for programs.

    Attributes:
        params: The point to use, unrounded; `None` if there is none.
        more_trials: Whether they would help: `"likely"`, `"unclear"` or `"unlikely"`.
        bounds: Those that hold the search back, each with `name`, `side` and `value`.
    """

    paragraphs: tuple[str, ...]
    params: Params | None = None
    more_trials: Verdict = "unclear"
    bounds: tuple[Bound, ...] = ()

    def __repr__(self) -> str:
        return "\n".join(self.paragraphs)

    def _repr_html_(self) -> str:
        return _in_notebook("".join(f"<p>{escape(words)}</p>" for words in self.paragraphs))


def summarise(analysis: Analysis) -> Summary:
    if analysis.is_bandit:
        arm = pick_arm(analysis)
        return Summary((headline(analysis), arm.words), arm.params)
    choice = pick(analysis)
    paragraphs = [headline(analysis), choice.words]
    if choice.trial is None:
        return Summary((*paragraphs, *_notes(analysis)))
    ahead = outlook(analysis, choice.std)
    bounds, said = _bounds(analysis, choice.trial)
    paragraphs += [ahead.words, *said, *_notes(analysis)]
    return Summary(tuple(paragraphs), choice.params, ahead.verdict, tuple(bounds))


def headline(analysis: Analysis) -> str:
    aims = " and ".join(
        f"{'maximizing' if sign > 0 else 'minimizing'} {printable(name)}"
        for name, sign in analysis.goal.signs.items()
    )
    trials = counted(len(analysis.trials), "trial")
    if analysis.states.keys() - {"done"}:
        trials += f" ({', '.join(f'{n:,} {state}' for state, n in analysis.states.most_common())})"
    return f"{analysis.policy}, {aims}: {trials}."


def leaders(analysis: Analysis, count: int) -> list[Trial]:
    """The best trials; of several objectives, a spread along the front."""
    if len(analysis.goal.signs) > 1:
        front = analysis.front
        kept = min(count, len(front))
        rows = [front[i * (len(front) - 1) // max(kept - 1, 1)] for i in range(kept)]
    else:
        rewards = analysis.rewards[:, 0].tolist()
        rows = heapq.nlargest(count, range(len(rewards)), key=rewards.__getitem__)
    return [analysis.eligible[row] for row in rows]


def trials_table(analysis: Analysis, trials: list[Trial]) -> str:
    outcomes = analysis.goal.needed
    names = [axis.name for axis in analysis.space.free]

    def cells(trial: Trial) -> list[Any]:
        params = shown_point(analysis.space, trial._params)
        values = [trial.outcomes[name] for name in outcomes]
        return [trial.id, *values, *(params.get(name, "·") for name in names)]

    return html_table(["trial", *outcomes, *names], map(cells, trials))


def glance(analysis: Analysis) -> str:
    """A study as a notebook shows it. It fits no model."""
    best = [] if analysis.is_bandit else leaders(analysis, 5)
    table = trials_table(analysis, best) if best else ""
    return _in_notebook(f"<p>{escape(headline(analysis))}</p>{table}")


def _in_notebook(html: str) -> str:
    """Each class keeps a version of MathJax from typesetting what lies between two `$`."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _bounds(analysis: Analysis, chosen: Trial) -> tuple[list[Bound], list[str]]:
    """With several objectives, each is judged at its own best trial."""
    objectives = list(analysis.goal.signs)
    bounds: list[Bound] = []
    said = []
    doubtful = False
    for outcome in map(analysis.outcome, objectives[:MAX_OBJECTIVES]):
        ids = [trial.id for trial in outcome.trials]
        row = ids.index(chosen.id) if len(objectives) == 1 else int(outcome.ranking[0])
        found, unsure = pressed_bounds(outcome, row, has_failures=analysis.states["failed"] > 0)
        doubtful |= unsure
        if found:
            bounds += [bound for bound in found if bound not in bounds]
            said.append(in_words(found, outcome.name))
    if said:
        return bounds, said
    if doubtful:
        return [], ["The best point is near a bound; the results do not show if that matters."]
    return [], ["No bound appears to hold the search back."]


def _notes(analysis: Analysis) -> Iterator[str]:
    failed = [trial for trial in analysis.trials if trial.state == "failed"]
    if len(failed) > MANY_FAILURES * len(analysis.trials):
        ((reason, count),) = Counter(trial.reason for trial in failed).most_common(1)
        yield f"{counted(len(failed), 'trial')} failed, {count:,} with: {shown(reason)}"
    if len(analysis.goal.signs) == 1 and analysis.eligible:
        (sign,) = analysis.goal.signs.values()
        feasible = [trial for trial in analysis.done if trial.feasible]
        top = max(feasible, key=lambda t: (sign * (t.value or 0.0), not t.outside))
        if top.outside:
            yield f"Trial {top.id} did better ({shown(top.value)}), but lies outside the space."
