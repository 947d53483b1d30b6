"""BayesSearchCV, with RandomizedSearchCV and cross_validate as oracles."""

import pickle
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest
import sklearn
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    cross_val_score,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

import bayesopt_kit as bk
from bayesopt_kit.integrations.sklearn import BayesSearchCV
from bayesopt_kit.integrations.sklearn.spaces import Translation
from bayesopt_kit.space.features import Features

X, Y = load_iris(return_X_y=True)
ROWS = np.arange(12.0)[:, None]
LINE = {"x": bk.Float(0, 1)}


class Bowl(BaseEstimator):
    """Scores best at x = 0.3, and calls `hook` with itself and the data of each fit."""

    def __init__(self, x=0.0, other=None, third=None, hook=None):
        self.x, self.other, self.third, self.hook = x, other, third, hook

    def fit(self, X, y=None, sample_weight=None):
        if self.hook:
            self.hook(self, X)
        self.fitted_ = True
        return self

    def score(self, X, y=None, sample_weight=None):
        return -((self.x - 0.3) ** 2)


def search(space=LINE, n_iter=5, hook=None, kind=BayesSearchCV, **options):
    options = {"cv": 2, "random_state": 0} | options
    return kind(Bowl(hook=hook), space, n_iter=n_iter, **options).fit(ROWS)


def tried(space, n_iter=5, **options):
    return search(space, n_iter, **options).cv_results_["params"]


def whole(space):
    with pytest.warns(UserWarning, match="smaller than n_iter=40"):
        return tried(space, 40)


def fails_above(limit):
    def hook(estimator, X):
        if estimator.x > limit:
            raise RuntimeError("too high")

    return hook


def test_it_is_loaded_by_attribute_and_names_its_extra():
    script = """
import sys, bayesopt_kit as bk
assert not {"sklearn", "optuna", "torch", "scipy"} & set(sys.modules)
assert not hasattr(bk.integrations, "nothing")
for extra in ("sklearn", "optuna"):
    sys.modules[extra] = None
    try:
        getattr(bk.integrations, extra)
    except ImportError as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "pip install 'scikit-learn>=1.9'" in printed
    assert "pip install 'optuna>=5'" in printed
    assert bk.integrations.sklearn.BayesSearchCV is BayesSearchCV


@pytest.mark.filterwarnings("ignore")  # The checks provoke them.
@pytest.mark.parametrize(
    ("estimator", "name"),
    [(Ridge(), "alpha"), (DecisionTreeClassifier(random_state=0), "ccp_alpha")],
)
def test_it_passes_the_estimator_checks_that_randomized_search_passes(estimator, name):
    options = {"n_iter": 2, "cv": 2, "error_score": "raise", "random_state": 0}
    ours = BayesSearchCV(estimator, {name: [0.01, 0.1]}, **options)
    outcomes = check_estimator(ours, on_fail=None, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40
    theirs = RandomizedSearchCV(estimator, {name: [0.01, 0.1]}, **options)
    errors = {
        each["check_name"]: each["exception"] for each in outcomes if each["status"] == "failed"
    }
    for instance, check in estimator_checks_generator(theirs):
        if error := errors.pop(check.func.__name__, None):
            with pytest.raises(type(error)):
                check(instance)
    assert not errors


def test_it_learns_and_repeats_itself():
    first = search(n_iter=15)
    assert first.best_params_["x"] == pytest.approx(0.3, abs=0.01)
    assert tried(LINE, 15) == first.cv_results_["params"] != tried(LINE, 15, random_state=1)


def test_its_table_is_that_of_randomized_search():
    space = {"max_depth": [1, 2, None], "criterion": ["gini", "entropy"]}
    options = {"n_iter": 6, "cv": 3, "return_train_score": True, "refit": "f1_macro"}
    options |= {"param_distributions": space, "scoring": ["accuracy", "f1_macro"]}
    ours, theirs = (
        kind(DecisionTreeClassifier(random_state=0), **options, random_state=0).fit(X, Y)
        for kind in (BayesSearchCV, RandomizedSearchCV)
    )
    assert set(ours.cv_results_) == set(theirs.cv_results_)
    order = [theirs.cv_results_["params"].index(p) for p in ours.cv_results_["params"]]
    for key, column in theirs.cv_results_.items():
        if not key.endswith("_time"):
            assert list(ours.cv_results_[key]) == [column[row] for row in order]
    assert ours.best_score_ == theirs.best_score_
    assert {k for k in vars(theirs) if k.endswith("_")} == {k for k in vars(ours) if k[-1] == "_"}


def test_estimators_as_choices_survive_nesting_and_pickling():
    svc, tree = SVC(), DecisionTreeClassifier(random_state=0)
    space = {
        "scale": [StandardScaler(), "passthrough"],
        "model": bk.Choice([svc, tree]),
        "model__C": bk.Float(0.1, 10, log=True, when={"model": [svc]}),
    }
    pipeline = Pipeline([("scale", "passthrough"), ("model", svc)])
    unfitted = BayesSearchCV(pipeline, space, n_iter=4, cv=2, random_state=0)
    assert cross_val_score(unfitted, X, Y, cv=2).min() > 0.85
    fitted = pickle.loads(pickle.dumps(unfitted.fit(X, Y)))
    assert (fitted.predict(X) == unfitted.predict(X)).all()
    assert clone(fitted).fit(X, Y).best_index_ is not None
    for params in fitted.cv_results_["params"]:
        assert ("model__C" in params) == isinstance(params["model"], SVC)
    assert (svc.C, hasattr(svc, "support_")) == (1.0, False)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, 1, 2, 1], [1, 2, 3]),
        (np.array([0.5, 0.25]), [0.25, 0.5]),
        (range(9, 0, -4), [1, 5, 9]),
        ((1, 1.0, True, None, "a"), [1, 1.0, True, None, "a"]),
        ([None, "all", 1, 2, 3, 4, 5], [None, "all", 1, 2, 3, 4, 5]),
        ([(8,), (8, 8), [4], {0: 2}, len], [(8,), (8, 8), [4], {0: 2}, len]),
        (stats.randint(2, 5, loc=1), [3, 4, 5]),
        (stats.binom(2, 0.5), [0, 1, 2]),
        (stats.rv_discrete(values=([1, 50], [0.1, 0.9])), [1, 50]),
        (type("Coin", (), {"rvs": lambda _, random_state: "ab"[random_state.randint(2)]})(), "ab"),
        ("fixed", ["fixed"]),
    ],
)
def test_a_small_space_is_tried_whole_and_values_keep_their_types(values, expected):
    assert sorted(repr(p["other"]) for p in whole({"other": values})) == sorted(map(repr, expected))


def test_a_list_of_dicts_is_their_union():
    ruled = bk.Space({"x": bk.Int(1, 4)}, rules=[lambda p: p["x"] % 2 == 0])
    conditional = {"other": ["a", "b"], "third": bk.Int(1, 2, when={"other": ["b"]})}
    assert sorted(map(repr, whole([ruled, conditional, {}]))) == [
        "{'other': 'a'}",
        "{'other': 'b', 'third': 1}",
        "{'other': 'b', 'third': 2}",
        "{'x': 2}",
        "{'x': 4}",
        "{}",
    ]


def test_a_distribution_is_searched_by_its_quantiles_and_short_of_its_ends():
    points = tried({"x": stats.uniform(0.5, 1), "other": stats.expon(), "third": range(10**9)}, 12)
    assert 0.5 < min(point["x"] for point in points) < 0.51
    assert all(0 < point["other"] < 7 and type(point["other"]) is float for point in points)
    drawn = [point["x"] for point in tried({"x": stats.loguniform(1e-9, 1)})]
    assert min(drawn) < 1e-5


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (None, "give the space once"),
        ([], "dict of parameters"),
        ([[1]], "dict of parameters"),
        ({"x": []}, "'x': needs 1 to"),
        ({"x": {1, 2}}, "'x': expected a list"),
        ({"x": stats.uniform(0, -1)}, "'x': its distribution has invalid arguments"),
        ([LINE, {"x": bk.Float(1, 0)}], "'x in dict 1': low"),
        ({1: [1]}, "must be a string"),
    ],
)
def test_a_bad_space_is_refused(space, message):
    with pytest.raises(bk.InvalidInput, match=message):
        search(space)


@pytest.mark.parametrize(
    "cv", [lambda: KFold(3, shuffle=True), lambda: KFold(3, shuffle=True).split(ROWS)]
)
def test_every_candidate_has_the_same_folds(cv):
    seen = []
    search(hook=lambda _, rows: seen.append(rows.tobytes()), cv=cv(), refit=False)
    assert len(seen) == 15
    assert len(set(seen)) == 3


def two_metrics(estimator, X, y=None):
    return {"low": estimator.score(X), "high": -((estimator.x - 0.8) ** 2)}


@pytest.mark.parametrize(("refit", "peak"), [("high", 0.8), (False, 0.3), (lambda results: 2, 0.3)])
def test_it_follows_the_metric_that_refit_names_or_else_the_first(refit, peak):
    found = search(n_iter=12, scoring=two_metrics, refit=refit)
    assert min(abs(found.cv_results_["param_x"] - peak)) < 0.01
    assert not callable(refit) or found.best_params_ == found.cv_results_["params"][2]


@pytest.mark.parametrize("scoring", [None, two_metrics])
@pytest.mark.parametrize("n_iter", [2, 14])
def test_failed_candidates_are_rows_and_are_warned_of_once(scoring, n_iter):
    # The first candidate fails, and so does the last of two.
    space = {"x": bk.Float(0, 1, default=0.9)} if n_iter > 2 else {"x": bk.Choice([0.9, 0.1])}
    metric = "low" if scoring else "score"
    with pytest.warns((FitFailedWarning, UserWarning), match="too high|non-finite") as caught:
        found = search(space, n_iter, fails_above(0.6), scoring=scoring, refit=metric)
    assert [w.category for w in caught].count(FitFailedWarning) == 1
    assert len(caught) <= 3
    results = found.cv_results_
    assert list(np.isnan(results[f"mean_test_{metric}"])) == list(results["param_x"] > 0.6)
    assert len(results["params"]) == n_iter
    assert found.best_params_["x"] == pytest.approx(0.3 if n_iter > 2 else 0.1, abs=0.03)


def test_a_failure_in_the_last_round_is_kept():
    def second_fails(_, rows):
        calls.append(rows)
        assert len(calls) <= 2

    calls = []
    with pytest.warns(FitFailedWarning, match="2 fits failed out of a total of 4"):
        found = search(n_iter=2, hook=second_fails, refit=False, error_score=-9.0)
    assert found.cv_results_["mean_test_score"][1] == -9


def test_an_error_score_does_not_attract_the_search():
    with pytest.warns(FitFailedWarning):
        found = search(n_iter=16, hook=fails_above(0.6), error_score=5.0, refit=False)
    assert (found.cv_results_["param_x"][8:] > 0.6).sum() <= 2


def test_failures_raise_if_asked_to_or_if_nothing_else_is_left():
    with pytest.raises(RuntimeError, match="too high"):
        search(hook=fails_above(-1), error_score="raise")
    with pytest.raises(ValueError, match=r"(?s)All the 10 fits failed.*10 failed with.*too high"):
        search(hook=fails_above(-1))
    with pytest.raises(ValueError, match="Invalid parameter 'typo'"):
        search({"typo": [1, 2]})


def test_candidates_run_side_by_side():
    meeting = threading.Barrier(4, timeout=30)
    with joblib.parallel_config(backend="threading"):
        points = tried(LINE, 8, hook=lambda *_: meeting.wait(), n_jobs=4, refit=False)
    assert len({point["x"] for point in points}) == 8


@pytest.mark.parametrize("routing", [False, True])
def test_groups_and_weights_arrive(routing):
    rng = np.random.default_rng(0)
    metadata = {"groups": np.arange(len(Y)) % 5, "sample_weight": rng.random(len(Y))}
    with sklearn.config_context(enable_metadata_routing=routing):
        model = Ridge()
        if routing:
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        ours, theirs = (
            kind(model, {"alpha": [1, 50]}, n_iter=2, cv=GroupKFold(3)).fit(X, Y, **metadata)
            for kind in (BayesSearchCV, RandomizedSearchCV)
        )
    assert sorted(ours.cv_results_["split0_test_score"]) == sorted(
        theirs.cv_results_["split0_test_score"]
    )


def test_callbacks_see_every_fit():
    class Counting:
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...
        def on_fit_task_end(self, estimator, context):
            ended.append(context.task_name)

    ended = []
    found = BayesSearchCV(LogisticRegression(), {"C": [1e-4, 1e-3, 2e-3]}, n_iter=3, cv=2)
    found.set_callbacks(Counting()).fit(X, Y)
    assert ended.count("candidate-split-evaluation") == 6


def test_only_equal_distributions_count_as_alike():
    laws = {"a": stats.uniform(0, 4), "b": stats.loguniform(1, 9), "c": stats.uniform(0, 4)}
    translation = Translation(laws, np.random.RandomState(0))
    assert Features(translation.space).alike.tolist() == [[True], [False], [True]]
    centre = translation.settings(translation.space.decode([0.5] * 3))
    assert centre == pytest.approx({"a": 2, "b": 3, "c": 2})
