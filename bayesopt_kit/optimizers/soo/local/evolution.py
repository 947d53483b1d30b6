"""A matrix-adaptation evolution strategy: slower than BFGS, but unfazed by bumps and steps.

It is CMA-ES with the covariance kept as `shape.T @ shape`, which needs no decomposition. It has
negative weights for the worse half, and samples in mirrored, orthogonal pairs.
"""

import math
from collections.abc import Iterator

import numpy as np

from bayesopt_kit.optimizers.soo.local.method import SHORTEST_STEP, Method, is_promising
from bayesopt_kit.space.axes import Array

FIRST_SPREAD, WIDEST_SPREAD = 0.1, 0.5  # In the unit cube.
# Scales the usual learning rates, since runs here are short.
HASTE = 1.3
GENERATIONS_AT_ONCE = 16  # NumPy costs more per call than per number here.


def evolve(x: Array, loss: float, rival: float, rng: np.random.Generator) -> Method:
    """Search around `x`, `(d,)`, until a generation's losses are too alike to matter."""
    d = len(x)
    pairs = (5 + int(3 * math.log(d))) // 2
    weights = math.log(pairs + 0.5) - np.log(np.arange(1, 2 * pairs + 1))
    parents = weights[:pairs] / weights[:pairs].sum()
    mass = 1 / (parents @ parents)
    path_rate = (mass + 2) / (d + mass + 3)
    one_rate = HASTE * 2 / ((d + 1.3) ** 2 + mass)
    rank_rate = HASTE * 2 * (mass - 1.75 + 1 / mass) / ((d + 2) ** 2 + mass)
    negative = min(1 + one_rate / rank_rate, (1 - one_rate - rank_rate) / (d * rank_rate))
    rates = rank_rate * np.append(parents, -negative * weights[pairs:] / weights[pairs:].sum())
    decay = 1 - (one_rate + rates.sum()) / 2
    path_weights = math.sqrt(path_rate * (2 - path_rate) * mass) * parents
    usual_length = math.sqrt(d) * (1 - 1 / (4 * d) + 1 / (21 * d * d))

    shape, path = FIRST_SPREAD * np.eye(d), np.zeros(d)
    start, beaten = x, False
    for draws in _mirrored_draws(rng, pairs, d):
        steps = draws @ shape
        losses = yield x + steps
        order = losses.argsort(kind="stable")
        best, worst = losses[order[0]], losses[order[-1]]
        reach = abs(shape).max()
        if reach < SHORTEST_STEP or not is_promising(100 * (worst - best), best, rival):
            return
        beaten = beaten or best < loss
        if not beaten and reach < FIRST_SPREAD / 10 and abs(x - start).max() < 3 * reach:
            # It is only coming back to its start: go there, and see if anything nearer is lower.
            x, shape = start, shape / 4
            continue
        draws, steps = draws[order], steps[order]
        x = x + parents @ steps[:pairs]
        path = (1 - path_rate) * path + path_weights @ draws[:pairs]

        pulls = rates.copy()
        pulls[pairs:] *= d / np.vecdot(draws, draws)[pairs:]  # Keeps `shape` invertible.
        change = path[:, None] * (one_rate * path @ shape) + (draws.T * pulls) @ steps
        growth = path_rate / (1 + path_rate) * (math.sqrt(path @ path) / usual_length - 1)
        shape = min(math.exp(growth), WIDEST_SPREAD / reach) * (decay * shape + change / 2)


def _mirrored_draws(rng: np.random.Generator, pairs: int, d: int) -> Iterator[Array]:
    """Generations of `(2 * pairs, d)` normal draws, with up to `d` pairs at right angles."""
    while True:
        draws = rng.standard_normal((GENERATIONS_AT_ONCE, pairs, d))
        lengths = np.linalg.norm(draws[:, :d], axis=2, keepdims=True)
        draws[:, :d] = lengths * np.linalg.qr(draws[:, :d].mT)[0].mT
        for half in draws:
            yield np.concatenate([half, -half])
