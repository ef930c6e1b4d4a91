"""The panels that `plot` shows for a selection of a run."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import xarray as xr

from pipeline.errors import InputError
from pipeline.names import known_name
from pipeline.report.plots.choice import (
    card_observables,
    distribution_panels,
    has_values,
    metric_panels,
)
from pipeline.report.plots.panel import Panel
from pipeline.report.rows import Rows, names_in
from pipeline.report.selection import Selection, labelled_rows, passing

MOST_PANELS = 12


def selected_rows(tree: xr.DataTree, selection: Selection) -> Rows:
    """The rows of metrics that pass. For a distribution, they say which cells to show."""
    return passing(labelled_rows(tree, replace(selection, distribution=None)), selection.filters)


def overview(tree: xr.DataTree, rows: Rows, selection: Selection) -> tuple[list[Panel], bool]:
    """The panels, and whether any had to be left out. Every experiment gets its share."""
    observable = selection.distribution
    if observable is not None:
        known = names_in(tree, rows.dimensions, "observables")
        observable = known_name("observable", observable, known)
    sources = [
        distribution_panels(tree, own, observable) if observable else _panels(tree, own, selection)
        for _, own in rows.split("experiment")
    ]
    panels, is_cut = fair_share(sources, MOST_PANELS)
    if not panels:
        cause = "none has a finite estimate or exact value" if len(rows) else "no row passes"
        raise InputError(f"there is nothing to plot in the rows asked for: {cause}.")
    return panels, is_cut


def fair_share(sources: list[Iterator[Panel]], most: int) -> tuple[list[Panel], bool]:
    """Take from each source in turn, up to `most` in all; and say whether there were more."""

    def in_turns() -> Iterator[tuple[int, Panel]]:
        live = dict(enumerate(sources))
        while live:
            for place, source in list(live.items()):
                if panel := next(source, None):
                    yield place, panel
                else:
                    del live[place]

    taken = list(islice(in_turns(), most + 1))
    in_order = sorted(taken[:most], key=lambda pair: pair[0])
    return [panel for _, panel in in_order], len(taken) > most


def _panels(tree: xr.DataTree, rows: Rows, selection: Selection) -> Iterator[Panel]:
    """The metrics asked for; or else cards by position, if counted, or the first metric."""
    metrics = [metric for metric, own in rows.split("metric") if has_values(own)]
    if not selection.metrics:
        for observable in card_observables(tree, rows["experiment"][0]):
            pictures = distribution_panels(tree, rows, observable)
            if first := next(pictures, None):
                yield first
                yield from pictures
                return
        metrics = metrics[:1]
    yield from distinct_panels(tree, rows, metrics)


def distinct_panels(tree: xr.DataTree, rows: Rows, metrics: list[str]) -> Iterator[Panel]:
    """Each metric's panels, but a histogram that several metrics share only once."""
    seen = set()
    for metric in metrics:
        for panel in metric_panels(tree, rows, metric):
            if (panel.title, panel.description) not in seen:
                seen.add((panel.title, panel.description))
                yield panel
