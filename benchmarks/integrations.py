"""BayesSearchCV beside RandomizedSearchCV, and our Optuna sampler beside GPSampler.

python -m benchmarks.integrations [scores] [branches]
"""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import optuna
from optuna.samplers import GPSampler, TPESampler
from scipy.stats import loguniform, randint, uniform
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bayesopt_kit as bk
from bayesopt_kit.integrations.optuna import Sampler
from bayesopt_kit.integrations.sklearn import BayesSearchCV
from benchmarks import asks, problems, runs, timing
from benchmarks.command import main
from benchmarks.timing import Row
from benchmarks.tuners import Optuna, suggest

ROWS, SEEDS = 400, 12
SEARCHES = {"BayesSearchCV": (BayesSearchCV, 30), "sklearn-random": (RandomizedSearchCV, 60)}
# For each of scikit-learn's data sets: the model, the metric and the space.
TASKS = {
    "breast_cancer": (
        make_pipeline(StandardScaler(), PCA(), LogisticRegression(max_iter=1_000)),
        "neg_log_loss",
        {
            "pca__n_components": randint(1, 31),
            "logisticregression__C": loguniform(1e-4, 1e4),
            "logisticregression__class_weight": [None, "balanced"],
        },
    ),
    "diabetes": (
        GradientBoostingRegressor(n_estimators=30, random_state=0),
        "r2",
        {
            "learning_rate": loguniform(0.01, 1),
            "max_depth": randint(1, 7),
            "min_samples_leaf": randint(1, 51),
            "subsample": uniform(0.3, 0.7),
            "max_features": uniform(0.1, 0.9),
        },
    ),
    "digits": (SVC(), "accuracy", {"C": loguniform(1e-2, 1e3), "gamma": loguniform(1e-6, 1e-1)}),
    "iris": (
        make_pipeline(StandardScaler(), SVC()),
        "accuracy",
        {
            "svc__C": loguniform(1e-2, 1e3),
            "svc__gamma": loguniform(1e-4, 1e1),
            "svc__kernel": ["rbf", "sigmoid"],
        },
    ),
    "wine": (
        RandomForestClassifier(n_estimators=10, random_state=0),
        "neg_brier_score",
        {
            "max_depth": randint(1, 11),
            "min_samples_leaf": randint(1, 21),
            "max_features": uniform(0.1, 0.9),
            "criterion": ["gini", "entropy"],
            "bootstrap": [True, False],
        },
    ),
}


def candidate_scores(tuner: str, name: str, seed: int) -> np.ndarray:
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    rows = np.random.default_rng(seed).permutation(len(y))[:ROWS]
    (model, metric, space), (kind, count) = TASKS[name], SEARCHES[tuner]
    search = kind(
        model, space, n_iter=count, scoring=metric, cv=KFold(3), refit=False, random_state=seed
    )
    return search.fit(X[rows], y[rows]).cv_results_["mean_test_score"]


def iterations_needed(leads: np.ndarray) -> float:
    """When the mean of `(runs, iterations)` leads over the peer's final score reaches zero."""
    reached = np.flatnonzero(leads.mean(0) >= -1e-12)
    return reached[0] + 1 if len(reached) else np.inf


def scores() -> None:
    print("| Data | Random, 20 | Random, 60 | Ours, 20 | Ours, 30 | Iterations to match 60 |")
    leads = []
    for name in TASKS:
        ours, peer = (
            np.array([runs.cached(candidate_scores, tuner, name, s, ROWS) for s in range(SEEDS)])
            for tuner in SEARCHES
        )
        typical = np.median(peer)
        ours, peer = np.fmax.accumulate(ours, 1), np.fmax.accumulate(peer, 1)
        leads.append((ours - peer[:, -1:]) / (peer[:, -1].mean() - typical))
        means = [peer[:, 19].mean(), peer[:, -1].mean(), ours[:, 19].mean(), ours[:, -1].mean()]
        cells = " | ".join(f"{mean:.4f}" for mean in means)
        print(f"| {name} | {cells} | {iterations_needed(leads[-1])} |")
    pooled = np.concatenate(leads)
    resamples = np.random.default_rng(0).integers(len(pooled), size=(2_000, len(pooled)))
    needed = [iterations_needed(pooled[rows]) for rows in resamples]
    low, high = np.quantile(needed, [0.025, 0.975], method="nearest")
    print(f"all five: {iterations_needed(pooled)} iterations ({low:.0f} to {high:.0f})")


def search_speed() -> Iterator[Row]:
    """A whole search whose fits are quick, beside the same search written for Optuna."""
    X, y = datasets.load_iris(return_X_y=True)
    space = {name: bk.Float(1e-4, 1e2, log=True) for name in ("C", "gamma", "tol")}

    def ours(count: int) -> None:
        BayesSearchCV(SVC(), space, n_iter=count, cv=3, refit=False, random_state=0).fit(X, y)

    def theirs(count: int) -> None:
        study = optuna.create_study(sampler=GPSampler(seed=0), direction="maximize")
        study.optimize(
            lambda t: cross_val_score(SVC(**suggest(t, space)), X, y, cv=3).mean(), count
        )

    for count in (12, 30, 100):
        own, peer = timing.cpu_seconds(ours, count), timing.cpu_seconds(theirs, count)
        if count > 12:  # The first is a warm-up.
            yield Row(f"`BayesSearchCV`, {count} iterations", own, "GPSampler", peer)


def sampler_speed() -> Iterator[Row]:
    for n, d in [(20, 2), (20, 5), (100, 20), (300, 5)]:
        yield asks.on_bbob("Optuna's ask with `Sampler`", through(Sampler), n, d)
    with tempfile.TemporaryDirectory() as folder:
        own = timing.on_bbob(through(Sampler, f"sqlite:///{folder}/a.db"), 50, 5, 30)
        peer = timing.on_bbob(through(GPSampler, f"sqlite:///{folder}/b.db"), 50, 5, 8)
    yield Row("Optuna's ask with `Sampler` on SQLite, 50 trials, 5-D", own, "GPSampler", peer)


def through(sampler: Any, storage: str | None = None) -> timing.Build:
    return lambda space, seed: Optuna(space, sampler(seed=seed), storage)


def branches() -> None:
    """What it costs that the sampler must find out the conditions that BayesOpt is told."""
    space: dict[str, Any] = {"branch": bk.Choice(["a", "b", "c"])}
    space |= {f"{b}{i}": bk.Float(-5, 5, when={"branch": [b]}) for b in "abc" for i in range(2)}
    cases, budget = [(f"{function}", seed) for function in range(1, 25) for seed in (1, 2)], 50

    def curve(tuner: str, function: str, seed: int) -> np.ndarray:
        def loss(params: dict[str, Any]) -> float:
            branch = params["branch"]
            problem = problems.load(f"bbob-{function}-2-{'abc'.index(branch) + 1}")
            regret = problem.loss({f"x{i}": params[f"{branch}{i}"] for i in range(2)})
            return regret - problem.optimum + ("abc".index(branch) + seed) % 3

        if tuner == "BayesOpt":
            trials: Any = bk.minimize(loss, space, budget, seed=seed).trials
        else:
            sampler = Sampler if tuner == "Sampler" else TPESampler
            study = optuna.create_study(sampler=sampler(seed=seed))
            study.optimize(lambda trial: loss(suggest(trial, space)), budget)
            trials = study.trials
        return np.minimum.accumulate([trial.value for trial in trials])

    ours, *others = (
        np.log([runs.cached(curve, tuner, *case, tag="branches") + 0.01 for case in cases])
        for tuner in ("Sampler", "BayesOpt", "optuna-tpe")
    )
    for name, other in zip(("BayesOpt", "TPESampler"), others, strict=True):
        print(f"Sampler against {name}: {runs.compare(ours, other)}")


if __name__ == "__main__":
    main(scores, branches)
