"""The panels that `plot` shows for a selection of a run."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import xarray as xr

from pipeline.analysis.rows import Rows
from pipeline.analysis.selection import Selection, labelled_rows, passing
from pipeline.reports.plots.cell_panels import card_observables, distribution_panels
from pipeline.reports.plots.choice import (
    has_values,
    metric_panels,
)
from pipeline.reports.plots.panel import Panel
from pipeline.reports.plots.plotted import Plotted
from pipeline.store.samples import search_of
from pipeline.util.errors import InputError
from pipeline.util.names import known_name

MOST_PANELS = 12


def selected_rows(tree: xr.DataTree, selection: Selection) -> Rows:
    """The rows of metrics that pass. For a distribution, they say which cells to show."""
    return passing(labelled_rows(tree, replace(selection, distribution=None)), selection.filters)


def overview(experiments: list[Plotted], selection: Selection) -> tuple[list[Panel], bool]:
    """The panels, and whether any had to be left out. Every experiment gets its share."""
    observable = selection.distribution
    if observable is not None:
        datasets = (each.dataset(own) for each in experiments for _, own in each.by_run(each.rows))
        known = {name: 0 for dataset in datasets for name in dataset.attrs["observables"]}
        observable = known_name("observable", observable, known) if known else observable
    sources = [
        distribution_panels(each, observable) if observable else _panels(each, selection)
        for each in experiments
    ]
    panels, is_cut = fair_share(sources, MOST_PANELS)
    if not panels:
        cause = "none has a finite estimate or exact value" if experiments else "no row passes"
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


def _panels(plotted: Plotted, selection: Selection) -> Iterator[Panel]:
    """The metrics asked for; or else cards by position, if counted, or one metric.

    That is a search's, or the first that the run's description names, as that is the figure's
    title. If it names none, it is the game's first.
    """
    rows = plotted.rows
    metrics = [metric for metric, own in rows.split("metric") if has_values(own)]
    if not selection.metrics:
        for observable in card_observables(plotted.dataset(rows)):
            pictures = distribution_panels(plotted, observable)
            if first := next(pictures, None):
                yield first
                yield from pictures
                return
        words = re.findall(r"\w+", plotted.tree(rows).attrs["description"].lower())
        if search := search_of(plotted.dataset(rows)):
            words = [search.metric]
        metrics = ([metric for metric in metrics if metric in words] or metrics)[:1]
    yield from distinct_panels(plotted, metrics)


def distinct_panels(plotted: Plotted, metrics: list[str]) -> Iterator[Panel]:
    """Each metric's panels, but a histogram that several metrics share only once."""
    seen = set()
    for metric in metrics:
        for panel in metric_panels(plotted, metric):
            if (panel.title, panel.description) not in seen:
                seen.add((panel.title, panel.description))
                yield panel
