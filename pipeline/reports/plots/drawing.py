"""A figure from start to end: what the command and the function share."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from matplotlib.figure import Figure

from pipeline.analysis.rows import Rows
from pipeline.analysis.selection import Selection
from pipeline.analysis.sources import Run, label_of, opened
from pipeline.reports.caveats import warnings
from pipeline.reports.plots.figure import composed
from pipeline.reports.plots.overview import overview, selected_rows
from pipeline.reports.plots.panel import PlotOptions
from pipeline.reports.plots.plotted import plotted_experiments
from pipeline.store.store import StoreLocation
from pipeline.util.errors import InputError
from pipeline.util.names import known_name
from pipeline.util.option_names import option

_log = logging.getLogger(__name__)

__all__ = ["Figure", "figure_of"]


class Drawn(NamedTuple):
    figure: Figure
    name: str
    """Of the first run."""


def figure_of(
    runs: Sequence[Run],
    selection: Selection,
    look: PlotOptions,
    location: StoreLocation,
) -> Drawn:
    if not runs:
        raise InputError("name a run to plot.")
    every = (opened(run, location, partial=False) for run in runs)
    trees = list({label_of(tree): tree for tree in every}.values())
    chosen, errors = [], []
    for tree in trees:
        try:
            chosen.append((tree, selected_rows(tree, selection)))
        except InputError as error:
            errors.append((tree, error))
    if not chosen:
        raise errors[0][1]
    for tree, problem in errors:
        _log.warning(f"{label_of(tree)} is left out: {problem}")
    experiments = plotted_experiments(chosen, look)
    if look.x is not None and experiments:
        _check_x(look.x, [each.rows for each in experiments], selection)
    panels, is_cut = overview(experiments, selection)
    if look.title is None:
        titles = dict.fromkeys(tree.attrs["description"] or tree.attrs["name"] for tree in trees)
        names = ", ".join(dict.fromkeys(tree.attrs["name"] for tree in trees))
        look = replace(look, title=next(iter(titles)) if len(titles) == 1 else names)
    figure = composed(panels, look)
    if is_cut:
        _log.warning(
            f"only {len(panels)} panels are shown. Choose others with {option('experiment')} "
            f"or {option('where')}."
        )
    for warning in (each for run in chosen for each in warnings(*run)):
        _log.warning(warning)
    return Drawn(figure, trees[0].attrs["name"])


def _check_x(typed: str, parts: list[Rows], selection: Selection) -> None:
    if selection.distribution is not None:
        raise InputError(f"a distribution runs across its own values: leave out {option('x')}.")
    known = {name: 0 for rows in parts for own in rows.dimensions.values() for name in own}
    name = known_name("dimension", typed, known)
    if not any(name in rows.columns and len(set(rows[name])) > 1 for rows in parts):
        raise InputError(f"{name} has only one value in these rows, so it cannot be the x axis.")
