"""A metric along one dimension: curves over numbers, and dots beside names."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pipeline.report.plots.grid import Grid
from pipeline.report.plots.panel import (
    COLOURS,
    EXACT_LINE,
    EXACT_MARK,
    MARKERS,
    MOST_MARKED_POINTS,
    ZERO_LINE,
    Entry,
    Quantity,
    add_legend,
    name_places,
    needs_logarithms,
    plain_logarithmic_ticks,
    short_label,
    whole_ticks,
)
from pipeline.report.rows import Column

_MOST_VECTOR_POINTS = 2000
_MOST_NAMES = 20
_GEOMETRIC_SPAN = 30


class _Series(NamedTuple):
    name: str
    colour: str
    marker: str
    values: Column
    low: Column
    high: Column
    exact: Column


def draw_curves(axes: Axes, *, grid: Grid, quantity: Quantity) -> None:
    """The first dimension runs along the axis, and the labels of the others each get a curve."""
    dimension, labels = next(iter(grid.labels.items()))
    x = np.array(labels, dtype=float)
    is_marked = len(x) <= MOST_MARKED_POINTS
    is_raster = grid.estimate.size > _MOST_VECTOR_POINTS
    exact_style = EXACT_MARK if is_marked else EXACT_LINE
    entries: list[Entry] = []
    for series in _series(grid):
        band = axes.fill_between(x, series.low, series.high, color=series.colour, alpha=0.22)
        band.set(linewidth=0, rasterized=is_raster)
        # A line or a band needs a neighbour to reach, so a lone point gets a marker and a bar.
        lone = _isolated(series.values)
        marked = np.isfinite(series.values) if is_marked else lone
        (line,) = axes.plot(x, series.values, color=series.colour, rasterized=is_raster)
        line.set(marker=series.marker, markevery=marked, linewidth=0.8 if is_raster else 1.6)
        axes.vlines(x[lone], series.low[lone], series.high[lone], color=series.colour)
        axes.plot(x, series.exact, rasterized=is_raster, **_tinted(exact_style, series, grid))
        entries.append(((band, line) if grid.has_estimates else line, series.name))
    if _is_geometric(x):
        axes.set_xscale("log")
        plain_logarithmic_ticks(axes.xaxis)
        if len(x) <= 12:
            axes.set_xticks(x, minor=False)
            axes.set_xticks([], minor=True)
    elif isinstance(labels[0], int):
        whole_ticks(axes.xaxis)
    if quantity.marks_zero:
        axes.axhline(0, **ZERO_LINE)
    elif needs_logarithms(grid.values):
        axes.set_yscale("log")
        plain_logarithmic_ticks(axes.yaxis)
    axes.set(xlabel=short_label(dimension), ylabel=quantity.label)
    add_legend(axes, entries + _exact_entry(grid, Line2D([], [], **exact_style)))


def draw_dots(axes: Axes, *, grid: Grid, quantity: Quantity) -> None:
    """A line of the panel for each label of the first dimension, with a dot for each series."""
    dimension, labels = next(iter(grid.labels.items()))
    every = list(_series(grid))
    is_raster = grid.estimate.size > _MOST_VECTOR_POINTS
    entries: list[Entry] = []
    for place, series in enumerate(every):
        y = np.arange(len(labels)) + (place - (len(every) - 1) / 2) * 0.6 / len(every)
        axes.hlines(y, series.low, series.high, color=series.colour, rasterized=is_raster)
        axes.plot(series.values, y, series.marker, color=series.colour, rasterized=is_raster)
        axes.plot(series.exact, y, rasterized=is_raster, **_tinted(EXACT_MARK, series, grid))
        handle = Line2D([], [], color=series.colour, marker=series.marker)
        entries.append((handle, series.name))
    name_places(axes.yaxis, labels, _MOST_NAMES)
    if len(every) > 1 and len(labels) <= _MOST_NAMES:
        axes.grid(False, axis="y")
        for place in range(0, len(labels), 2):
            axes.axhspan(place - 0.5, place + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
    axes.locator_params(axis="x", nbins=5)
    if quantity.marks_zero:
        axes.axvline(0, **ZERO_LINE)
    elif needs_logarithms(grid.values):
        axes.set_xscale("log")
        plain_logarithmic_ticks(axes.xaxis)
    axes.set(xlabel=quantity.label, ylabel=short_label(dimension), ylim=(len(labels) - 0.5, -0.5))
    add_legend(axes, entries + _exact_entry(grid, Line2D([], [], **EXACT_MARK)))


def _series(grid: Grid) -> Iterator[_Series]:
    _, *others = grid.labels
    exact = grid.exact if grid.has_estimates else np.full_like(grid.exact, np.nan)
    arrays = [each.reshape(len(each), -1).T for each in (grid.values, grid.low, grid.high, exact)]
    combinations = itertools.product(*(grid.labels[name] for name in others))
    for place, labels in enumerate(combinations):
        parts = [
            short_label(label)
            if isinstance(label, str) and len(others) > 1
            else f"{short_label(name)}={short_label(label)}"
            for name, label in zip(others, labels, strict=True)
        ]
        name = ", ".join(parts) or ("estimate" if grid.has_estimates else "exact")
        yield _Series(name, COLOURS[place], MARKERS[place], *(each[place] for each in arrays))


def _tinted(style: dict[str, Any], series: _Series, grid: Grid) -> dict[str, Any]:
    """Among several series, a ring has to show whose exact value it is."""
    return style | {"markeredgecolor": series.colour} if len(grid.labels) > 1 else style


def _exact_entry(grid: Grid, handle: Artist) -> list[Entry]:
    return [(handle, "exact")] if grid.has_estimates and np.isfinite(grid.exact).any() else []


def _isolated(values: Column) -> Column:
    """The points that no line reaches, since neither neighbour has a value."""
    known = np.pad(np.isfinite(values), 1)
    lone: Column = known[1:-1] & ~known[:-2] & ~known[2:]
    return lone


def _is_geometric(x: Column) -> bool:
    """Whether the points are spaced more evenly on a logarithmic axis than on a linear one."""
    if len(x) < 4 or x[0] <= 0 or x[-1] < _GEOMETRIC_SPAN * x[0]:
        return False
    steps, ratios = np.diff(x), np.diff(np.log(x))
    return bool(ratios.max() / ratios.sum() < steps.max() / steps.sum())
