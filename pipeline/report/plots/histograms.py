"""An observable's distribution in one cell, against its exact law."""

import numpy as np
from matplotlib.axes import Axes

from pipeline.report.plots.grid import Grid
from pipeline.report.plots.panel import (
    COLOURS,
    EXACT_LINE,
    EXACT_MARK,
    INK,
    MOST_MARKED_POINTS,
    Entry,
    add_legend,
    needs_logarithms,
    plain_logarithmic_ticks,
    short_label,
    whole_ticks,
)

_MOST_BARS = 80
_MOST_ON_LOGARITHMIC_SCALE = 20


def draw_histogram(axes: Axes, *, grid: Grid) -> None:
    """The grid's one dimension is the observable, and its labels are evenly spaced values."""
    ((observable, labels),) = grid.labels.items()
    x = np.array(labels)
    step = x[1] - x[0] if len(x) > 1 else 1
    name = "observed" if grid.has_estimates else "exact"
    entries: list[Entry]
    if len(x) <= _MOST_BARS:
        bars = axes.bar(x, grid.values, 0.82 * step, color=COLOURS[0], alpha=0.55, zorder=2)
        axes.vlines(x, grid.low, grid.high, color=INK, linewidth=1.2, zorder=3)
        entries = [(bars[0], name)]
    else:
        band = axes.fill_between(x, grid.low, grid.high, step="mid", color=COLOURS[0], alpha=0.22)
        band.set(linewidth=0, rasterized=True)
        (line,) = axes.step(x, grid.values, where="mid", color=COLOURS[0], linewidth=0.8)
        entries = [((band, line), name)]
    if grid.has_estimates and np.isfinite(grid.exact).any():
        # Values that cannot occur would saw a line to pieces.
        possible = grid.exact > 0
        style = EXACT_MARK if possible.sum() <= MOST_MARKED_POINTS else EXACT_LINE
        (law,) = axes.plot(x[possible], grid.exact[possible], clip_on=False, **style)
        entries.append((law, "exact"))
    whole_ticks(axes.xaxis)
    axes.grid(False, axis="x")
    seen = grid.values[grid.values > 0]
    if len(x) <= _MOST_ON_LOGARITHMIC_SCALE and needs_logarithms(seen):
        axes.set_yscale("log")
        plain_logarithmic_ticks(axes.yaxis)
    axes.set_xlim(x[0] - 0.9 * step, x[-1] + 0.9 * step)
    axes.set(xlabel=short_label(observable), ylabel="probability")
    add_legend(axes, entries)
