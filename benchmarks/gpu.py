"""An exact-GP ask in a large study, beside the loop of BoTorch's tutorials on the same device.

python -m benchmarks.gpu [--device cuda] [--trials 4000] [--dimensions 20] [--rounds 3]
"""

import argparse
import statistics
import time
from functools import partial

import torch

import bayesopt_kit as bk
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.models.runtime import resolve_device
from benchmarks import problems, timing
from benchmarks.tuners import Ours, Tuner
from benchmarks.tutorial import Tutorial

DEFAULTS = {"device": "cuda", "trials": 4_000, "dimensions": 20, "rounds": 3}
WARM_UP_TRIALS = 30


def seconds_of_step(tuner: Tuner, problem: problems.Problem, device: torch.device) -> float:
    """By the clock, from an idle device to an idle device."""
    synchronize = torch.get_device_module(device).synchronize
    synchronize(device)
    start = time.perf_counter()
    tuner.step(problem.loss)
    synchronize(device)
    return time.perf_counter() - start


def compare(device: torch.device, trials: int, dimensions: int, rounds: int) -> None:
    problem = problems.load(f"bbob-8-{dimensions}-1")
    step = partial(seconds_of_step, problem=problem, device=device)

    def one_round(seed: int, results: int) -> tuple[float, float, float]:
        study = bk.BayesOpt(problem.space, sparse=False, device=device, seed=seed)
        ours, peer = (
            timing.with_results(tuner, problem, results)
            for tuner in (Ours(study), Tutorial(problem.space, seed, device=device))
        )
        seconds = step(ours), statistics.mean(step(ours) for _ in range(5)), step(peer)
        if fallbacks := [t.origin for t in study.trials if t.origin.startswith("fallback")]:
            raise SystemExit(f"an ask did not use the model: {fallbacks[0]}")
        return seconds

    one_round(0, WARM_UP_TRIALS)  # Loads the device's libraries.
    measured = [one_round(seed, trials) for seed in range(rounds)]
    first, later, peer = map(statistics.median, zip(*measured, strict=True))
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device
    print(f"{name}, {trials:,} trials, {dimensions} dimensions\n")
    print("| Ask and tell | BayesOpt, s | BoTorch's loop, s | Times faster |\n|---|--:|--:|--:|")
    for job, ours in {"With a fit from scratch": first, "Between refits": later}.items():
        print(f"| {job} | {ours:.3f} | {peer:.3f} | {peer / ours:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for option, default in DEFAULTS.items():
        parser.add_argument(f"--{option}", type=type(default), default=default)
    given = parser.parse_args()
    try:
        compare(resolve_device(given.device), given.trials, given.dimensions, given.rounds)
    except InvalidInput as error:
        parser.error(str(error))
