"""BayesSearchCV beside RandomizedSearchCV, and our Optuna sampler beside GPSampler.

python -m benchmarks.integrations [scores] [speed] [branches]
"""

import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import optuna
from optuna.samplers import GPSampler, RandomSampler, TPESampler
from scipy.stats import loguniform, randint, uniform
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bayesopt_kit as bk
from bayesopt_kit.integrations.optuna import Sampler
from bayesopt_kit.integrations.sklearn import BayesSearchCV
from benchmarks import problems, runs, timing
from benchmarks.command import main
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


def speed() -> None:
    def through(sampler: Any, folder: str | None) -> Callable[[Any, int], Optuna]:
        def build(space: Any, seed: int) -> Optuna:
            storage = folder and f"sqlite:///{folder}/{time.time_ns()}.db"
            return Optuna(space, sampler(seed=seed), storage)

        return build

    print("| Storage | Trials | Dimensions | BayesOpt | Random | Ours | GPSampler | Times faster |")
    with tempfile.TemporaryDirectory() as on_disk:
        sizes = [(20, 2), (20, 5), (50, 5), (100, 20), (300, 5), (1_000, 5)]
        for folder, n, d in [*((None, *size) for size in sizes), (on_disk, 50, 5)]:
            asks = min(round(n * (timing.SPAN - 1 / timing.SPAN)), 200)
            direct = timing.ours(n, d, asks)
            ours = timing.seconds_per_ask(through(Sampler, folder), n, d, asks)
            floor = timing.seconds_per_ask(through(RandomSampler, folder), n, d, asks)
            peer = timing.seconds_per_ask(through(GPSampler, folder), n, d, 8 if n <= 300 else 2)
            cells = " | ".join(f"{seconds * 1e3:,.1f}" for seconds in (direct, floor, ours, peer))
            storage = "SQLite" if folder else "Memory"
            print(f"| {storage} | {n:,} | {d} | {cells} | {peer / ours:.1f} |")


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
    main(scores, speed, branches)
