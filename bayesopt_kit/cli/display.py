"""A study as a few lines of text, or as plain data."""

from collections.abc import Iterable
from typing import Any

from bayesopt_kit.advice.summary import leaders
from bayesopt_kit.analysis import Analysis
from bayesopt_kit.earlier import STATES
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.text import printable, shown, shown_point
from bayesopt_kit.trial import Trial

SHOWN = 5
LONGEST_NOTE = 100


def policy(study: Optimizer) -> str:
    """The optimizer that ran a stored study, whichever has opened it."""
    assert study._configured is not None
    return study._configured["optimizer"]


def as_data(trial: Trial) -> dict[str, Any]:
    fields = ("id", "state", "params", "value", "outcomes", "std", "reason", "origin")
    return {field: getattr(trial, field) for field in (*fields, "feasible", "outside")}


def overview_data(study: Optimizer, every_trial: bool) -> dict[str, Any]:
    analysis = Analysis(study)
    trials, several = analysis.trials, len(analysis.goal.signs) > 1
    best = list(map(as_data, leaders(analysis, len(trials) if several else 1)))
    data = {
        "optimizer": policy(study),
        "direction": study.direction,
        "constraints": study.constraints,
        "parameters": study.space.describe(),
        "counts": {state: analysis.states[state] for state in STATES},
        "best": best[0] if best and not several else None,
        "pareto_front": best if several else None,
        "pending": [as_data(trial) for trial in trials if trial.state == "pending"],
    }
    return data | ({"trials": list(map(as_data, trials))} if every_trial else {})


def overview(study: Optimizer, every_trial: bool = False) -> str:
    analysis = Analysis(study)
    trials, goal, counts = analysis.trials, analysis.goal, analysis.states
    aims = [f"{'max' if sign > 0 else 'min'}imize {name}" for name, sign in goal.signs.items()]
    for name, (low, high) in goal.limits.items():
        aims += [
            f"{name} {way} {at:g}" for way, at in [(">=", low), ("<=", high)] if at is not None
        ]
    states = ", ".join(f"{counts[state]:,} {state}" for state in STATES if counts[state])
    lines = [f"{policy(study)}: {', '.join(map(printable, aims))}", f"Trials: {states or 'none'}"]
    if analysis.done and not analysis.eligible:
        lines.append("No result is both inside the space and within the limits.")
    title, count = ("Pareto front", len(trials)) if len(goal.signs) > 1 else ("Best", SHOWN)
    sections = {title: leaders(analysis, count)}
    if every_trial:
        sections["All"] = trials
    else:
        for state in ("pending", "failed"):
            title = state.capitalize() + (f", the last {SHOWN}" if counts[state] > SHOWN else "")
            sections[title] = [trial for trial in trials if trial.state == state][-SHOWN:]
    for title, listed in sections.items():
        if listed:
            lines += ["", title, *_table(study, listed, with_state=title == "All")]
    return "\n".join(lines)


def _table(study: Optimizer, trials: list[Trial], with_state: bool) -> list[str]:
    """Columns that no trial fills are left out."""
    columns: list[tuple[str, list[str]]] = [("id", [str(trial.id) for trial in trials])]
    if with_state:
        columns.append(("state", [trial.state for trial in trials]))
    groups: list[tuple[Iterable[str], list[dict[str, Any]]]] = [
        (study._goal.needed, [trial.outcomes for trial in trials]),
        (study.space, [shown_point(study.space, trial._params) for trial in trials]),
    ]
    for names, rows in groups:
        columns += [(n, [shown(row[n]) if n in row else "" for row in rows]) for n in names]
    columns.append(("note", [printable(_note(trial), LONGEST_NOTE) for trial in trials]))
    filled = [[printable(name), *cells] for name, cells in columns if any(cells)]
    widths = [max(map(len, column)) for column in filled]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*filled, strict=True)]


def _note(trial: Trial) -> str:
    if trial.reason:  # Of a traceback, the last line says what happened.
        return trial.reason.strip().rpartition("\n")[2]
    if trial.outside:
        return "outside the space"
    return "" if trial.feasible else "breaks a limit"
