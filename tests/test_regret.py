import pytest
from helpers import LINE

import bayesopt_kit as bk


def study(direction, sign):
    optimizer = bk.RandomSearch(LINE, direction=direction)
    for x, value in [(0.5, 5.0), (0.9, 7.0), (0.8, float("nan")), (0.7, 2.0), (0.1, 2.0)]:
        optimizer.add({"x": x}, sign * value)
    return optimizer


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_regret_by_hand(direction, sign):
    optimizer = study(direction, sign)
    assert bk.cumulative_regret(optimizer, sign * 1.0).tolist() == [4, 10, 11, 12]
    assert bk.simple_regret(optimizer, sign * 1.0).tolist() == [4, 4, 1, 1]


def test_a_lucky_result_is_judged_by_the_truth():
    optimizer = study("minimize", 1)
    assert bk.simple_regret(optimizer, 0, lambda p: p["x"]).tolist() == [0.5, 0.5, 0.7, 0.7]
    assert bk.cumulative_regret(optimizer, 0, lambda p: p["x"])[-1] == pytest.approx(2.2)


def test_the_optimum_may_change_each_round():
    optimizer = study("minimize", 1)
    assert bk.cumulative_regret(optimizer, [5, 6, 0, 2]).tolist() == [0, 1, 3, 3]
    with pytest.raises(bk.InvalidInput, match="each of 4 results"):
        bk.cumulative_regret(optimizer, [5, 6])


def test_only_a_feasible_trial_leads():
    optimizer = bk.RandomSearch(LINE, direction={"acc": "maximize"}, constraints={"ms": (None, 5)})
    for accuracy, ms in [(9, 6), (5, 1), (8, 9), (7, 1)]:
        optimizer.add({"x": 0.5}, {"acc": accuracy, "ms": ms})
    assert bk.simple_regret(optimizer, 10).tolist() == [float("inf"), 5, 5, 3]


def test_an_empty_study_has_empty_curves():
    optimizer = bk.RandomSearch(LINE)
    assert bk.simple_regret(optimizer, 0).size == bk.cumulative_regret(optimizer, 0).size == 0
