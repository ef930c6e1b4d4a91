"""The panels that `plot` shows for a selection of a run."""

import re
from collections.abc import Iterator
from itertools import islice

from pipeline.analysis.frames import first, source_of, sources_in, split
from pipeline.analysis.selection import Selection
from pipeline.reports.plots.cell_panels import card_observables, distribution_panels
from pipeline.reports.plots.choice import (
    has_values,
    metric_panels,
)
from pipeline.reports.plots.panel import Panel
from pipeline.reports.plots.plotted import Plotted
from pipeline.util.errors import InputError
from pipeline.util.names import known_name

MOST_PANELS = 12


def overview(experiments: list[Plotted], selection: Selection) -> tuple[list[Panel], bool]:
    """Return the panels, and whether any had to be left out. Every experiment gets its share."""
    observable = selection.distribution
    if observable is not None:
        every = (source for each in experiments for source in sources_in(each.rows))
        known = {name: None for source in every for name in source.observables}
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
    """Return up to `most` panels, taken from each source in turn, and whether there were more."""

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
    """Yield panels of the metrics asked for, or else of cards by position or one metric.

    That metric is a search's, or the first named in the run's description, which is the figure's
    title. If it names none, it is the game's first.
    """
    source = source_of(plotted.rows)
    metrics = [first(own, "metric") for own in split(plotted.rows, "metric") if has_values(own)]
    if not selection.metrics:
        for observable in card_observables(source):
            pictures = distribution_panels(plotted, observable)
            if picture := next(pictures, None):
                yield picture
                yield from pictures
                return
        words = re.findall(r"\w+", source.open().attrs["description"].lower())
        if source.searched_metric:
            words = [source.searched_metric]
        metrics = ([metric for metric in metrics if metric in words] or metrics)[:1]
    yield from distinct_panels(plotted, metrics)


def distinct_panels(plotted: Plotted, metrics: list[str]) -> Iterator[Panel]:
    """Yield each metric's panels, but a histogram that several metrics share only once."""
    seen = set()
    for metric in metrics:
        for panel in metric_panels(plotted, metric):
            if (panel.title, panel.description) not in seen:
                seen.add((panel.title, panel.description))
                yield panel
