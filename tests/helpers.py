"""Spaces and loops that many tests share."""

import bayesopt_kit as bk

LINE = {"x": bk.Float(0, 1)}
SQUARE = {"x": bk.Float(0, 1), "y": bk.Float(0, 1)}
MIXED = {"x": bk.Float(0, 1), "n": bk.Int(1, 20), "c": bk.Choice(["a", "b", None])}


def bowl(params):
    """Lowest at x = 0.3, y = 0.6, n = 7 and c = "b", for whichever of them a space has."""
    return (
        (params["x"] - 0.3) ** 2
        + (params.get("y", 0.6) - 0.6) ** 2
        + ((params.get("n", 7) - 7) / 20) ** 2
        + 0.1 * (params.get("c", "b") != "b")
    )


def play(optimizer, rounds, objective=bowl):
    """Ask and tell in turn; return the points."""
    points = []
    for _ in range(rounds):
        trial = optimizer.ask()
        optimizer.tell(trial, objective(trial.params))
        points.append(trial.params)
    return points


def distinct(points):
    return len({repr(point) for point in points})


def filled(optimizer, count, objective=bowl):
    """Add results at random points."""
    for trial in bk.RandomSearch(optimizer.space, seed=0).ask_batch(count):
        optimizer.add(trial.params, objective(trial.params))
    return optimizer
