"""Panels set on a page and saved. Nothing here needs pyplot or a display."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import fontManager

from pipeline.report.plots.panel import FAINT_INK, INK, Panel, wrapped
from pipeline.text import printable

_PANEL_SIZE = (5.4, 4.0)
_LONE_PANEL_SIZE = (7.0, 4.3)
_SMALL_PANEL_SIZE = (4.9, 3.4)  # its letters are still legible when a phone shrinks it
_LINE_HEIGHT = 0.16
_STYLE: dict[str, Any] = {
    # Labels come from users: a dollar sign is a dollar sign.
    "text.parse_math": False,
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#888888",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "xtick.color": "#888888",
    "ytick.color": "#888888",
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "lines.markersize": 4,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "legend.borderaxespad": 0.2,
    "legend.borderpad": 0.1,
    "legend.columnspacing": 1.3,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.08,
    "image.interpolation": "nearest",
    "savefig.dpi": 160,
    "agg.path.chunksize": 10_000,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "pipeline",
}
# For scripts that the bundled font lacks, where one of these is installed.
_FALLBACK_FONTS = (
    "Noto Sans",
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Arial Unicode MS",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)
_NO_DATES: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def render(panels: Sequence[Panel], format: str, *, heading: str = "") -> tuple[bytes, bool]:
    """The file's bytes, which the same run always gives, and whether a font lacked a letter.

    With no heading the picture is to go in a page, and is made small.
    """
    with _own_style(), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        file = io.BytesIO()
        _figure(panels, heading).savefig(file, format=format, metadata=_NO_DATES[format])
    lacks_letters = format != "svg" and any("Glyph" in str(each.message) for each in caught)
    return file.getvalue(), lacks_letters


@contextmanager
def _own_style() -> Iterator[None]:
    """Ours, whatever the user's matplotlibrc says, and theirs again afterwards."""
    installed = {font.name for font in fontManager.ttflist}
    fallbacks = [name for name in _FALLBACK_FONTS if name in installed]
    with matplotlib.style.context(["default", _STYLE, {"font.family": ["sans-serif", *fallbacks]}]):
        yield


def _figure(panels: Sequence[Panel], heading: str) -> Figure:
    columns = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    lines = math.ceil(len(panels) / columns)
    panel_width, panel_height = _PANEL_SIZE if len(panels) > 1 else _LONE_PANEL_SIZE
    if not heading:
        panel_width, panel_height = _SMALL_PANEL_SIZE
    heading = wrapped(printable(" ".join(heading.split())), round(columns * panel_width * 10.5), 4)
    captions = [_caption(panel, panel_width) for panel in panels]
    caption_lines = max(caption.count("\n") for caption in captions)
    height = lines * (panel_height + _LINE_HEIGHT * caption_lines)
    heading_height = 0.16 + 0.22 * len(heading.splitlines()) if heading else 0
    figure = Figure((columns * panel_width, height + heading_height), layout="constrained")
    if heading:
        left = 0.08 / figure.get_figwidth()
        figure.suptitle(heading, x=left, ha="left", ma="left", size=12.5, linespacing=1.3)
        figure.set_layout_engine("constrained", h_pad=0.11)
    places = figure.add_gridspec(lines, columns)
    for place, (panel, caption) in enumerate(zip(panels, captions, strict=True)):
        # Captions of one height keep the axes of neighbours level.
        padding = "\n " * (caption_lines - caption.count("\n"))
        _draw(figure.add_subfigure(places[place]), panel, caption + padding, panel_width)
    return figure


def _caption(panel: Panel, width: float) -> str:
    captions = [panel.sample, *panel.notes]
    return "\n".join(wrapped(caption, round(width * 15.5), 12) for caption in captions if caption)


def _draw(part: SubFigure, panel: Panel, caption: str, width: float) -> None:
    left: dict[str, Any] = {"x": 0.08 / width, "ha": "left", "ma": "left"}
    part.suptitle(wrapped(panel.title, round(width * 10.5), 2), size=10.5, weight="bold", **left)
    if caption:
        part.supxlabel(caption, size=8.5, color=FAINT_INK, **left)
    panel.draw(part.add_subplot())
