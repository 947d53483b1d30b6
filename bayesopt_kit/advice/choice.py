"""What to use, for one objective, for several, and for a bandit."""

import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np

from bayesopt_kit.analysis import Analysis
from bayesopt_kit.analysis.scales import CLOSE, way_come
from bayesopt_kit.errors import InvalidInput, NoResults
from bayesopt_kit.space import Params
from bayesopt_kit.text import assignments, counted, printable, shown, shown_point
from bayesopt_kit.trial import Recommendation, Trial


class Pick(NamedTuple):
    """`std` is the doubt about its value, where noise makes for any."""

    words: str
    params: Params | None = None
    trial: Trial | None = None
    std: float = 0.0


def pick(analysis: Analysis) -> Pick:
    if not analysis.eligible:
        return Pick(f"There is nothing to use yet: {_lack(analysis)}.")
    return _compromise(analysis) if len(analysis.goal.signs) > 1 else _recommended(analysis)


def pick_arm(analysis: Analysis) -> Pick:
    try:
        found = analysis.recommend()
    except NoResults:
        return Pick("There is nothing to use yet: no round has a reward.")
    except InvalidInput:  # It wants a context.
        words = "The best arm depends on the context: ask recommend(context)."
        if latest := analysis.done[len(analysis.done) * 3 // 4 :]:
            plays = Counter(shown(trial._params["arm"]) for trial in latest).most_common(3)
            shares = ", ".join(f"{arm} ({count / len(latest):.0%})" for arm, count in plays)
            words += f" The last {counted(len(latest), 'round')} mostly played {shares}."
        return Pick(words)
    return Pick(f"Use {assignments(found.params)}. Expect {_estimate(found)}.", found.params)


def _lack(analysis: Analysis) -> str:
    if not analysis.done:
        return "no trial has a result"
    if all(trial.outside for trial in analysis.done):
        return "every result lies outside the space"
    return f"no result is within the limits on {', '.join(map(printable, analysis.goal.limits))}"


def _recommended(analysis: Analysis) -> Pick:
    space, best = analysis.space, analysis.eligible[analysis.rewards.argmax()]
    assert best.value is not None
    try:
        with warnings.catch_warnings():  # The summary says so itself.
            warnings.filterwarnings("ignore", "trial .* lies outside the space")
            found = analysis.recommend()
    except InvalidInput:  # A loaded study whose kernel could not be stored has no model.
        found = Recommendation(space.own_part(best.params), best.value, 0.0)
    key = space.key(found.params)
    repeats = [trial for trial in analysis.eligible if space.key(trial._params) == key]
    trial = best if space.key(best._params) == key else next(iter(repeats), best)
    words = f"Use {assignments(shown_point(space, found.params))}."
    # A model of exact results doubts them a little too, which is not worth a word.
    slight = CLOSE * way_come(analysis.rewards[:, 0])
    doubt = max(found.std, abs(found.mean - best.value))
    if len(repeats) == 1 and not trial.std and doubt <= slight:
        words += f" Trial {trial.id} gave {assignments(_outcomes(analysis, trial))} there."
        return Pick(words, found.params, trial)
    values = [repeat.outcomes[analysis.goal.first] for repeat in repeats]
    if not found.std and len(set(values)) > 1:  # With no model of noise, luck picked the point.
        words += (
            f" Trial {trial.id} gave {shown(trial.value)} there, but the point's {len(values):,} "
            f"results average {shown(sum(values) / len(values))}. BayesOpt allows for such noise."
        )
        return Pick(words, found.params, trial)
    words += f" Expect {printable(analysis.goal.first)}={_estimate(found)}."
    if trial is not best:
        words += f" Trial {best.id} gave {shown(best.value)}, but the model trusts it less."
    return Pick(words, found.params, trial, found.std)


def _compromise(analysis: Analysis) -> Pick:
    """The trial of the front whose worst rank on it, among the objectives, is best."""
    front = analysis.rewards[analysis.front]
    ranks = np.transpose([np.searchsorted(np.sort(-column), -column) for column in front.T])
    trial = analysis.eligible[analysis.front[np.lexsort((ranks.sum(1), ranks.max(1)))[0]]]
    point = assignments(shown_point(analysis.space, trial.params))
    gave = f"Trial {trial.id} gave {assignments(_outcomes(analysis, trial))} there"
    words = f"Use {point}. {gave}, and is best on every count."
    if len(front) > 1:
        words = (
            f"{len(front):,} trials trade the objectives off; pareto_front lists them. "
            f"For a balance, use {point}. {gave}."
        )
    return Pick(words, analysis.space.own_part(trial.params), trial)


def _outcomes(analysis: Analysis, trial: Trial) -> dict[str, float]:
    return {name: trial.outcomes[name] for name in analysis.goal.needed}


def _estimate(found: Recommendation) -> str:
    return shown(found.mean) + (f" ± {shown(found.std, 2)}" if found.std else "")
