"""How few trials the default search needs, beside Optuna's samplers and Ax.

python -m benchmarks.search [suites] [held_out]
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import live, problems, runs
from benchmarks.command import main

LABELS = {
    "BayesOpt": "BayesOpt",
    "optuna-gp": "Optuna GP",
    "optuna-tpe": "Optuna TPE",
    "ax": "Ax",
    "reference": "HEBO's stand-in",
}
PLOTS = Path(__file__).parent.parent / "docs" / "benchmarks"


@dataclass(frozen=True)
class Case:
    """Ax takes up to minutes a run, so it makes only some of them."""

    runs: list[runs.Run]
    for_ax: slice
    budget: int = problems.BUDGETS["bbob"]
    batch: int = 1
    peers: tuple[str, ...] = ("optuna-gp", "optuna-tpe", "ax")

    def runs_of(self, tuner: str) -> list[runs.Run]:
        return self.runs[self.for_ax] if tuner == "ax" else self.runs


def bbob(dimensions: int, instances: range, total: str = "") -> list[runs.Run]:
    names = [f"bbob-{f}-{dimensions}-{i}{total}" for i in instances for f in range(1, 25)]
    return [(name, seed) for seed, name in enumerate(names, 1)]


def trained(model: str) -> list[runs.Run]:
    return [
        (f"{model}-{data}", seed) for seed in range(32) for data in ("breast_cancer", "diabetes")
    ]


SUITES = {
    "bbob": Case(problems.SUITES["bbob"], slice(48)),
    "grids": Case(
        problems.SUITES["grids"],
        slice(36),
        problems.BUDGETS["grids"],
        peers=(*Case.peers, "reference"),
    ),
}
HELD_OUT = {
    "BBOB in 2 dimensions": Case(bbob(2, range(6, 9)), slice(1, 24, 2)),
    "BBOB in 10 dimensions": Case(bbob(10, range(1, 3)), slice(1, 24, 3)),
    "BBOB in 20 dimensions": Case(bbob(20, range(1, 3)), slice(2, 24, 4)),
    "6 of 50 dimensions": Case(bbob(6, range(1, 2), "-50"), slice(1, 24, 6), 60),
    "Gradient boosting": Case(trained("boosting"), slice(8), 40),
    "SVM": Case(trained("svm"), slice(8), 40),
    "BBOB in batches of 8": Case(bbob(5, range(16, 18)), slice(0, 24, 2), batch=8),
}


def log_scores(case: Case) -> dict[str, np.ndarray]:
    """For each tuner, `(runs, budget)`. Ours has a seed of its own for each run."""
    ours = [(name, seed) for seed, (name, _) in enumerate(case.runs)]
    made = {"BayesOpt": ours} | {peer: case.runs_of(peer) for peer in case.peers}
    curves = {t: runs.best_so_far(t, each, case.budget, case.batch) for t, each in made.items()}
    names = {tuner: [name for name, _ in each] for tuner, each in made.items()}
    if ours[0][0].startswith(tuple(live.TUNED)):
        return runs.against_best_known(curves, names)
    scales = {t: [runs.random_regret(name, case.budget) for name in names[t]] for t in made}
    return {tuner: runs.log_scaled(curves[tuner], scales[tuner]) for tuner in made}


def report(title: str, case: Case) -> dict[str, np.ndarray]:
    scores = log_scores(case)
    for peer in case.peers:
        ours = scores["BayesOpt"][case.for_ax if peer == "ax" else slice(None)]
        print(f"{title}, {LABELS[peer]}: {runs.compare(ours, scores[peer])}", flush=True)
    return scores


def suites() -> None:
    for name, case in SUITES.items():
        figure = Figure(figsize=(6.4, 3.8), layout="constrained")
        axes = figure.subplots()
        for tuner, scores in report(name, case).items():
            label, width = (
                f"{LABELS[tuner]} ({len(scores)} runs)",
                2.5 if tuner == "BayesOpt" else 1.2,
            )
            axes.plot(range(1, case.budget + 1), np.exp(scores.mean(0)), label=label, lw=width)
        axes.axvline(case.budget / 2, color="grey", linestyle=":")
        axes.set(xlabel="Trials", ylabel="Regret over random search's final", yscale="log")
        axes.set(xlim=(0, case.budget), ylim=(None, 4))
        axes.grid(alpha=0.25, which="both")
        axes.legend()
        figure.savefig(PLOTS / f"search-{name}.png", dpi=110)


def held_out() -> None:
    for title, case in HELD_OUT.items():
        report(title, case)


if __name__ == "__main__":
    main(suites, held_out)
