"""Draws how SOO cuts up a square, and where the default variant refines. Writes a PNG."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

import bayesopt_kit as bk

SPACE = {"x": bk.Float(-5, 5), "y": bk.Float(-5, 5)}
TRIALS = 400


def landscape(x, y):
    """Himmelblau's four valleys, tilted so that only the one at (3, 2) goes down to 0."""
    return (x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2 + 0.2 * ((x - 3) ** 2 + (y - 2) ** 2)


def draw(axes, variant):
    study = bk.minimize(lambda p: landscape(**p), SPACE, TRIALS, optimizer=bk.SOO, variant=variant)

    x, y = np.meshgrid(*[np.linspace(-5, 5, 200)] * 2)
    axes.contourf(x, y, np.log1p(landscape(x, y)), levels=20, cmap="Blues_r", alpha=0.6)
    for cell in study.cells():
        (left, right), (bottom, top) = cell["x"], cell["y"]
        axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False, lw=0.4))
    for origin, colour in [("partition", "black"), ("refinement", "orangered")]:
        if points := [[*t.params.values()] for t in study.trials if t.origin == origin]:
            axes.scatter(*np.transpose(points), s=5, color=colour, label=origin)
    axes.set(title=f'variant="{variant}": best {study.best.value:.0e}', xlabel="x", ylabel="y")


figure, panels = plt.subplots(1, 2, figsize=(11, 5.8), layout="constrained")
for panel, name in zip(panels, ["textbook", "auto"], strict=True):
    draw(panel, name)
figure.legend(*panels[1].get_legend_handles_labels(), loc="outside lower center", ncols=2)
figure.savefig("soo_partition.png", dpi=120)
print("Wrote soo_partition.png")
