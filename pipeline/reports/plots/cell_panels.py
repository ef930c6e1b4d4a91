"""A picture for each cell: an observable's histogram, or a map of card by position."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import xarray as xr

from pipeline.analysis.distributions import LABEL, distribution_rows, has_condition, observing_cells
from pipeline.analysis.rows import Rows
from pipeline.reports.caveats import sample_description
from pipeline.reports.plots.grid import Grid
from pipeline.reports.plots.heat_maps import draw_cards
from pipeline.reports.plots.histograms import draw_histogram
from pipeline.reports.plots.panel import Panel
from pipeline.reports.plots.plotted import Plotted
from pipeline.store.samples import flat, observable_samples
from pipeline.util.dataset_names import TRIALS, observable_names
from pipeline.util.text import label_text, labels_text

_FEWEST_BARS_OF_A_COMB = 6


def distribution_panels(plotted: Plotted, observable: str) -> Iterator[Panel]:
    for tree, rows in plotted.by_run(plotted.rows):
        dataset, experiment = plotted.dataset(rows), rows["experiment"][0]
        if observable not in dataset.attrs["observables"]:
            continue
        cells = observing_cells(tree, [experiment], observable)
        cells = _with_bars(dataset, observable, cells.take(np.isin(cells.cells, rows.cells)))
        is_by_card = observable in card_observables(dataset)
        what = "each card's" if is_by_card else "distribution of"
        sample = functools.partial(sample_description, tree, intervals=not is_by_card)
        for place in range(len(cells)):
            cell = cells.take(slice(place, place + 1))
            row = rows.take(np.flatnonzero(rows.cells == cell.cells[0])[:1])
            labels = labels_text({name: row[name][0] for name in rows.dimensions[experiment]})
            references = [] if plotted.look.reference is None else [plotted.look.reference]
            draw = (
                _cards(dataset, cell, observable)
                if is_by_card
                else _histogram(tree, cell, observable, references)
            )
            description = f"{what} {label_text(observable)}"
            yield Panel(plotted.subject, labels, description, row, sample, [], draw)


def card_observables(dataset: xr.Dataset) -> list[str]:
    observables = dataset.attrs["observables"]
    return [name for name in observables if observable_names(name).card in dataset.dims]


def _with_bars(dataset: xr.Dataset, observable: str, cells: Rows) -> Rows:
    can_show = (flat(dataset, TRIALS) > 0) & (not has_condition(dataset, observable))
    for sample in observable_samples(dataset, observable, cells.cells[~can_show[cells.cells]]):
        has_bars = (sample.counts > 0) | (sample.law > 0)
        can_show[sample.cells] |= has_bars.reshape(len(sample.cells), -1).any(axis=1)
    return cells.take(can_show[cells.cells])


def _histogram(
    tree: xr.DataTree, cell: Rows, observable: str, references: list[float]
) -> Callable[..., Any]:
    rows = distribution_rows(tree, observable, cell)
    visible = (rows["count"] > 0) | (rows["exact"] * max(cell["trials"][0], 1e4) > 0.5)
    places = np.flatnonzero(visible)
    # A margin with no ties takes only every other value, and would look like a comb.
    step = np.gcd.reduce(np.diff(places)) if len(places) >= _FEWEST_BARS_OF_A_COMB else 1
    rows = rows.take(slice(places[0], places[-1] + 1, step))
    labels = {observable: list(rows["value"])}
    grid = Grid(labels, rows["estimate"], rows["low"], rows["high"], rows["exact"])
    names = None if (column := rows.field(LABEL)) is None else list(column)
    return functools.partial(draw_histogram, grid=grid, names=names, references=references)


def _cards(dataset: xr.Dataset, cell: Rows, observable: str) -> Callable[..., Any]:
    samples = observable_samples(dataset, observable, cell.cells)
    sample = next(each for each in samples if cell.cells[0] in each.cells)
    place, trials = np.flatnonzero(sample.cells == cell.cells[0])[0], cell["trials"][0]
    chances = sample.counts[place] / trials if trials else sample.law[place]
    low = sample.observable.least
    return functools.partial(draw_cards, chances=chances, low=low, observable=observable)
