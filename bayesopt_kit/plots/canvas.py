"""Figures that pyplot does not know of, their colours, and users' text on them."""

import io
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

from bayesopt_kit.text import printable, shown

# Told apart by the colour-blind too.
BLUE, ORANGE, RED, GREY, INK = "#0072b2", "#e69f00", "#d55e00", "#8a929b", "#222831"
BEST: dict[str, Any] = {"marker": "*", "s": 190, "c": ORANGE, "ec": INK, "lw": 0.7, "zorder": 5}
DOT, MAX_VECTOR_DOTS = 22, 500
MARGIN = 0.6  # Inches of a figure's height, for its legend and labels.


class Plot(Figure):
    """Shows in a notebook, or by `show`, and is freed like any object."""

    def show(self, warn: bool = True) -> None:
        """Open a window, as `pyplot.show` does."""
        from matplotlib import pyplot

        if self.canvas.manager is None:
            pyplot.figure(FigureClass=lambda **_: self)  # type: ignore[arg-type]
        pyplot.show()

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def panels(count: int, size: tuple[float, float], columns: int = 1, **shared: Any) -> list[Axes]:
    """The axes of a new figure, in rows. `size` is that of each, in inches."""
    rows = -(-count // columns)
    figure = Plot(figsize=(size[0] * columns, size[1] * rows + MARGIN), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25, linewidth=0.6)
        ax.set_axisbelow(True)
    for ax in axes[count:]:
        ax.remove()
    return axes[:count]


def panel(ax: Axes | None, size: tuple[float, float] = (9, 3.6)) -> Axes:
    return panels(1, size)[0] if ax is None else ax


def dots(ax: Axes, x: Any, y: Any, **style: Any) -> None:
    """The more there are, the finer they are drawn."""
    if count := len(x):
        fine = {"s": min(DOT, max(3, 400 / count**0.5)), "alpha": 0.65, "linewidths": 0}
        ax.scatter(x, y, rasterized=count > MAX_VECTOR_DOTS, **fine | style)


def legend_above(*axes: Axes) -> None:
    """One for all the panels, where it hides no trial."""
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if not entries:
        return
    style: Any = {"frameon": False, "fontsize": 9, "columnspacing": 1.2, "handletextpad": 0.4}
    if len(axes) > 1:
        legend = axes[0].figure.legend(
            [*entries.values()], [*entries], loc="outside upper left", ncols=6, **style
        )
    else:
        columns = int(axes[0].bbox.width / axes[0].figure.dpi)  # An entry is about an inch wide.
        legend = axes[0].legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=max(columns, 1), **style
        )
    for handle in legend.legend_handles:
        if isinstance(handle, PathCollection):
            handle.set_sizes(np.maximum(handle.get_sizes(), DOT))


def say(ax: Axes, words: str) -> None:
    ax.text(0.5, 0.5, words, color=GREY, ha="center", va="center", transform=ax.transAxes)


def label(value: Any, limit: int = 40) -> str:
    """A user's name or value, which matplotlib is not to take for a formula."""
    return printable(shown(value, 4), limit).replace("$", r"\$")


def finished(*axes: Axes) -> Figure:
    """Their figure, with an installed font found for each character that the usual one lacks."""
    for text in (text for ax in axes for text in ax.findobj(Text)):
        if not (words := text.get_text()).isascii():
            usual = font_manager.findfont(text.get_fontproperties())
            lacking = [char for char in words if not _has(usual, char)]
            families = dict.fromkeys(filter(None, map(_family_with, lacking)))
            text.set_fontfamily([*text.get_fontfamily(), *families])
    return axes[0].figure.figure


def _has(path: str, char: str) -> bool:
    return bool(font_manager.get_font(path).get_char_index(ord(char)))


@cache
def _family_with(char: str) -> str | None:
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name))
    for font in fonts:
        is_plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if is_plain and _has(font.fname, char):
            return font.name
    return None
