"""A panel, and what the kinds of panel have in common."""

import itertools
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from pipeline.report.rows import Column
from pipeline.text import label_text

# Okabe and Ito's colours, which every common kind of colour blindness tells apart. Each series
# has its own marker too, for print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = ("o", "s", "^", "D", "v", "P")
INK = "#222222"
FAINT_INK = "#595959"
EXACT_MARK: dict[str, Any] = {
    "linestyle": "none",
    "marker": "o",
    "markersize": 8.5,
    "markerfacecolor": "none",
    "markeredgecolor": INK,
    "markeredgewidth": 0.9,
    "zorder": 4,
}
EXACT_LINE: dict[str, Any] = {"color": INK, "linestyle": (0, (4, 3)), "linewidth": 1, "zorder": 4}
ZERO_LINE: dict[str, Any] = {"color": FAINT_INK, "linewidth": 0.8, "zorder": 1}
MOST_MARKED_POINTS = 32

Entry = tuple[Artist | tuple[Artist, ...], str]
"""A legend's sample and its label."""

_LONGEST_LABEL = 24
_LEGEND_CHARACTERS = 56
_LOGARITHMIC_SPREAD = 100


@dataclass(frozen=True)
class Panel:
    """One picture. `description` says in words what `draw` shows."""

    subject: str
    place: str
    """The labels that all of its cells share."""
    description: str
    sample: str
    """The game, the trials and the level of the intervals."""
    notes: Sequence[str]
    draw: Callable[[Axes], None]

    @property
    def title(self) -> str:
        return label_text(self.subject) + (f": {self.place}" if self.place else "")


@dataclass(frozen=True)
class Quantity:
    """What an axis or a scale of colours measures. A bet breaks even at zero, so that is marked."""

    label: str
    marks_zero: bool
    extent: Column
    """The values that a scale of colours must span, in this panel and in its neighbours."""


def short_label(label: object) -> str:
    text = label_text(label)
    # Labels that differ often do so at the end.
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 9]}…{text[-8:]}"


def wrapped(text: str, width: int, most_lines: int) -> str:
    return textwrap.fill(text, width, max_lines=most_lines, placeholder=" …")


def name_places(axis: Axis, labels: Sequence[object], most: int) -> None:
    """Label the places 0, 1, 2... of an axis, or evenly spaced ones if there are too many."""
    strides = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    places = range(0, len(labels), next(each for each in strides if len(labels) <= most * each))
    axis.set_ticks(places, [short_label(labels[place]) for place in places])


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def plain_logarithmic_ticks(axis: Axis) -> None:
    """The usual ones are mathtext, which is turned off so that no label is read as such."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def needs_logarithms(values: Column) -> bool:
    """Whether most of these positive values would lie flat on the axis of a linear scale."""
    finite = values[np.isfinite(values)]
    if len(finite) < 3 or finite.min() <= 0:
        return False
    return bool(np.median(finite) * _LOGARITHMIC_SPREAD < finite.max())


def add_legend(axes: Axes, entries: Sequence[Entry]) -> None:
    """Above the axes, where it hides nothing."""
    if not entries:
        return
    handles, labels = zip(*entries, strict=True)
    on_one_line = sum(len(label) + 6 for label in labels) <= _LEGEND_CHARACTERS
    columns = len(labels) if on_one_line else _LEGEND_CHARACTERS // (max(map(len, labels)) + 6)
    axes.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=max(1, columns))
