"""Many earlier trials in one write."""

import math

import pytest
from helpers import LINE

import bayesopt_kit as bk
from bayesopt_kit import EarlierTrial


def test_every_state_is_recorded_and_stored(storage):
    study = bk.BayesOpt(LINE, storage=storage)
    added = study.add_all(
        [
            ({"x": 0.1}, 2.0),
            EarlierTrial({"x": 1.5}, 1.0, std=0.5, curve={2: 1.0, 1: 3.0}),
            EarlierTrial({"x": 0.3}, state="failed", reason="out of memory"),
            EarlierTrial({"x": 0.4}, state="stopped", curve={0: math.nan, 1: 9.0}),
            EarlierTrial({"x": 0.5}, state="stopped", curve={1: 9.0, 2: math.inf}),
            EarlierTrial({"x": 0.6}, state="pending"),
            EarlierTrial({"x": 0.7}, state="interrupted"),
            EarlierTrial({"x": 0.8}, state="retracted"),
        ]
    )
    assert added == study.trials == bk.load(storage).trials
    assert [(t.state, t.value, t.std, t.reason, t.curve) for t in added] == [
        ("done", 2.0, None, None, {}),
        ("done", 1.0, 0.5, None, {1: 3.0, 2: 1.0}),
        ("failed", None, None, "out of memory", {}),
        ("stopped", None, None, None, {1: 9.0}),
        ("failed", None, None, "the value at step 2 was inf", {1: 9.0}),
        ("pending", None, None, None, {}),
        ("interrupted", None, None, "interrupted", {}),
        ("retracted", None, None, None, {}),
    ]
    assert [trial.id for trial in added if trial.outside] == [1]


def test_it_searches_on_as_after_single_adds(searcher):
    results = [({"x": x}, (x - 0.3) ** 2) for x in (0.1, 0.5, 0.9)]
    bulk, single = searcher(LINE, seed=0), searcher(LINE, seed=0)
    bulk.add_all(iter(results))
    for params, value in results:
        single.add(params, value)
    assert bulk.ask_batch(2) == single.ask_batch(2)


def test_several_outcomes():
    study = bk.BayesOpt(LINE, direction={"a": "minimize", "b": "maximize"})
    study.add_all([({"x": 0.1}, {"a": 1, "b": 2}), ({"x": 0.2}, {"a": 2, "b": 1})])
    assert [trial.outcomes for trial in study.pareto_front] == [{"a": 1, "b": 2}]


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (({"y": 0.5}, 1.0), "unknown parameter 'y'"),
        (({"x": 0.5}, "1.0"), "must be a single number"),
        (EarlierTrial({"x": 0.5}, 1.0, state="failed"), "has no result"),
        (EarlierTrial({"x": 0.5}, state="over"), "a state must be"),
        (EarlierTrial({"x": 0.5}, 1.0, curve=[1.0]), "a curve is a dict"),
        ({"x": 0.5}, "expected an EarlierTrial"),
    ],
)
def test_one_bad_item_leaves_the_study_as_it_was(path, stored, bad, message):
    study = bk.BayesOpt(LINE, storage=path if stored else None)
    with pytest.raises(bk.InvalidInput, match=f"item 1, .*{message}"):
        study.add_all([({"x": 0.1}, 1.0), bad])
    assert study.trials == []


def test_a_bandit_points_to_its_own_calls():
    with pytest.raises(bk.InvalidInput, match="add or learn"):
        bk.LinTS(2).add_all([({"arm": 0}, 1.0)])
