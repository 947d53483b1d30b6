"""The command line and CSV files, by the clock, beside Optuna's command line."""

import csv
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.command import main
from benchmarks.timing import Row

ROUNDS = 5
FLOATS = [f"x{index}" for index in range(4)]
SOLVERS = ["sgd", "adam", "lion"]
SPACE = "\n".join(
    [
        "[parameters]",
        *(f'{name} = {{ type = "float", low = 0, high = 1 }}' for name in FLOATS),
        'n = { type = "int", low = 1, high = 8 }',
        f'solver = {{ type = "choice", values = {SOLVERS} }}',
    ]
)


def seconds(program: str, words: str, *more: str) -> float:
    command = [str(Path(sys.executable).with_name(program)), *words.split(), *more]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def ours(words: str) -> float:
    return seconds("bayesopt-kit", words)


def rows(n: int) -> list[tuple[dict, float]]:
    rng = np.random.default_rng(0)
    made = []
    for point in rng.random((n, len(FLOATS))).tolist():
        params = dict(zip(FLOATS, point, strict=True))
        params |= {"n": int(rng.integers(1, 9)), "solver": SOLVERS[rng.integers(3)]}
        made.append((params, sum((x - 0.3) ** 2 for x in point)))
    return made


def write_files(n: int, delimiter: str = ",", decimal: str = ".") -> None:
    Path("space.toml").write_text(SPACE)
    Path("random.toml").write_text(f'optimizer = "random"\n{SPACE}')
    with open("in.csv", "w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow([*FLOATS, "n", "solver", "value"])
        for params, value in rows(n):
            writer.writerow(str(cell).replace(".", decimal) for cell in [*params.values(), value])


def speed() -> Iterator[Row]:
    """Studies of 100 results in SQLite files. The two programs take turns."""
    import optuna
    from optuna import distributions as d

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {name: d.FloatDistribution(0, 1) for name in FLOATS}
    space |= {"n": d.IntDistribution(1, 8), "solver": d.CategoricalDistribution(SOLVERS)}
    described = json.dumps({k: json.loads(d.distribution_to_json(v)) for k, v in space.items()})
    theirs = "--storage sqlite:///peer.db --study-name s"
    jobs = {
        "--help": ("--help", "--help"),
        "ask, at random": ("ask s.db --space random.toml", f"ask {theirs} --sampler RandomSampler"),
        "ask, by a GP": ("ask s.db --space space.toml", f"ask {theirs} --sampler GPSampler"),
        "tell": ("tell s.db {} 0.5", f"tell {theirs} --trial-number {{}} --values 0.5"),
        "show": ("show s.db", f"best-trial {theirs}"),
        "export": ("export s.db", f"trials {theirs} --format json"),
    }
    with TemporaryDirectory() as folder, chdir(folder):
        write_files(100)
        ours("import s.db in.csv --space space.toml")
        optuna.create_study(storage="sqlite:///peer.db", study_name="s").add_trials(
            [optuna.create_trial(params=p, distributions=space, value=v) for p, v in rows(100)]
        )
        for job, (our_words, their_words) in jobs.items():
            more = ["--search-space", described] if job.startswith("ask") else []
            times = [
                (ours(our_words.format(n)), seconds("optuna", their_words.format(n), *more))
                for n in range(100, 103)
            ]
            us, them = map(statistics.median, zip(*times, strict=True))
            yield Row(f"Command line: {job}, 100 trials", us, "`optuna`", them)


def sizes() -> None:
    print("| Trials | import | with ; and , | the same again | export | tell | show |")
    for n in (1_000, 10_000, 100_000):
        with TemporaryDirectory() as folder, chdir(folder):
            write_files(n, ";", ",")
            european = ours("import other.db in.csv --space space.toml")
            write_files(n)
            times = [ours("import s.db in.csv --space space.toml"), european]
            times += [ours("import s.db in.csv"), ours("export s.db out.csv")]
            ours(f"ask s.db --space random.toml -n {ROUNDS}")
            for words in ("tell s.db {} 0.5", "show s.db"):
                times.append(statistics.median(ours(words.format(n + k)) for k in range(ROUNDS)))
            print(f"| {n:,} | {' | '.join(f'{t:.2f}' for t in times)} |")


def run() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        write_files(0)
        one, many = (
            seconds(
                "bayesopt-kit", f"run {n}.db --space random.toml --trials {n} -- sh -c", "echo 1"
            )
            for n in (1, 501)
        )
        print(
            f"run: {one:.2f} s for one trial, and {(many - one) / 500 * 1000:.1f} ms for each more"
        )


if __name__ == "__main__":
    main(sizes, run)
