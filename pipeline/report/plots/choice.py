"""Which pictures fit an experiment. Panels come lazily, since a huge run has too many to draw."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from pipeline.report.caveats import cell_description, metric_notes, sample_description
from pipeline.report.distributions import distribution_rows, observing_cells
from pipeline.report.plots.grid import Grid, grid_of, laid_out, present_labels
from pipeline.report.plots.heat_maps import draw_cards, draw_heat_map, draw_tournament
from pipeline.report.plots.histograms import draw_histogram
from pipeline.report.plots.panel import COLOURS, Panel, Quantity, short_label
from pipeline.report.plots.series import draw_curves, draw_dots
from pipeline.report.rows import Rows, flat
from pipeline.report.tables import is_number
from pipeline.store.samples import observable_samples
from pipeline.text import label_text

Labels = Mapping[str, Sequence[Any]]

_FEWEST_POINTS_OF_CURVES = 5
_UNITS = {
    "mean": "mean",
    "probability": "probability",
    "profit": "per unit staked",
    "fair_odds": "to 1",
    "distance": "total variation",
}


def metric_panels(tree: xr.DataTree, experiment: Rows, metric: str) -> Iterator[Panel]:
    """Pictures of one metric, from the rows of one experiment."""
    rows = experiment.where("metric", {metric})
    if not has_values(rows):
        return
    group, varying = tree[_experiment(rows)], _varying(rows)
    sides = _sides(varying)
    if not varying:
        yield from distribution_panels(tree, rows, _metric_rule(tree, rows, metric)["observable"])
    elif sides and metric == "win" and "lose" in group.attrs["metrics"]:
        yield from _tournaments(tree, rows, sides)
    else:
        shown, is_heat_map = (sides, True) if sides else _arrangement(varying)
        quantity = _quantity(tree, rows, metric)
        for place, part in _facets(rows, shown):
            if has_values(part):
                yield _sweep(tree, part, place, shown, quantity, is_heat_map)


def distribution_panels(tree: xr.DataTree, experiment: Rows, observable: str) -> Iterator[Panel]:
    """A picture of the observable for each cell among the rows of one experiment."""
    name = _experiment(experiment)
    dataset = tree[name].dataset
    if observable not in dataset.attrs["observables"]:
        return
    cells = observing_cells(tree, [name], observable)
    cells = cells.take(np.isin(cells.cells, experiment.cells))
    can_show = flat(dataset, "trials") > 0
    unplayed = cells.cells[~can_show[cells.cells]]
    for sample in observable_samples(dataset, observable, unplayed):
        can_show[sample.cells] |= ~np.isnan(sample.law.reshape(len(sample.cells), -1)[:, 0])
    cells = cells.take(can_show[cells.cells])
    draw = _cards if f"{observable}_card" in dataset.dims else _histogram
    for place in range(len(cells)):
        yield draw(tree, cells.take(slice(place, place + 1)), observable)


def card_observables(tree: xr.DataTree, experiment: str) -> list[str]:
    group = tree[experiment]
    return [name for name in group.attrs["observables"] if f"{name}_card" in group.dims]


def has_values(rows: Rows) -> bool:
    return bool(np.any(np.isfinite(rows["estimate"]) | np.isfinite(rows["exact"])))


def _metric_rule(tree: xr.DataTree, rows: Rows, metric: str) -> Mapping[str, Any]:
    """The stored rule of a metric in the first of `rows`."""
    group = tree[_experiment(rows)]
    rules = group.attrs["rule_sets"][flat(group.dataset, "rule_set")[rows.cells[0]]]
    rule: Mapping[str, Any] = rules["metrics"][metric]
    return rule


def _varying(rows: Rows) -> dict[str, list[Any]]:
    names = rows.dimensions[_experiment(rows)]
    labels = {name: present_labels(rows, name) for name in names}
    return {name: own for name, own in labels.items() if len(own) > 1}


def _sides(varying: Labels) -> Labels | None:
    """Two dimensions that offer the same choices, as (opponent, player) if they are so named."""
    named = [name for name, labels in varying.items() if isinstance(labels[0], str)]
    for place, first in enumerate(named):
        for second in named[place + 1 :]:
            if set(varying[first]) == set(varying[second]):
                swapped = first == "opponent" or second == "player"
                return dict.fromkeys(
                    (first, second) if swapped else (second, first), varying[first]
                )
    return None


def _arrangement(varying: Labels) -> tuple[Labels, bool]:
    """The dimensions that share a panel, the one across it first, and whether it is a heat map."""

    def merit(name: str) -> tuple[bool, int]:
        labels = varying[name]
        return is_number(labels[0]) and len(labels) >= _FEWEST_POINTS_OF_CURVES, len(labels)

    main, *others = sorted(varying, key=merit, reverse=True)
    most_series = len(COLOURS) if merit(main)[0] else 2
    if others and len(varying[others[0]]) > most_series:
        return {name: varying[name] for name in (main, others[0])}, True
    series: list[str] = []
    for name in others:
        if math.prod(len(varying[each]) for each in (*series, name)) <= most_series:
            series.append(name)
    return {name: varying[name] for name in (main, *series)}, False


def _facets(rows: Rows, shown: Labels) -> Iterator[tuple[str, Rows]]:
    """The rows of each panel, with the labels that all of them share."""
    fixed = [name for name in rows.dimensions[_experiment(rows)] if name not in shown]
    for labels, places in rows.groups(fixed).items():
        yield cell_description(dict(zip(fixed, labels, strict=True))), rows.take(places)


def _quantity(tree: xr.DataTree, rows: Rows, metric: str) -> Quantity:
    kind = _metric_rule(tree, rows, metric)["kind"]
    # A scale that spans the bounds too does not turn noise into strong colours.
    values = np.concatenate([rows[field] for field in ("estimate", "low", "high", "exact")])
    label = f"{short_label(metric)} ({_UNITS[kind]})"
    return Quantity(label, kind == "profit", values[np.isfinite(values)])


def _sweep(
    tree: xr.DataTree, rows: Rows, place: str, shown: Labels, quantity: Quantity, is_heat_map: bool
) -> Panel:
    metric, main = rows["metric"][0], next(iter(shown.values()))
    is_curve = is_number(main[0]) and len(main) > 2
    draw = draw_heat_map if is_heat_map else draw_curves if is_curve else draw_dots
    return Panel(
        _experiment(rows),
        place,
        label_text(f"{metric} by {' and '.join(shown)}"),
        sample_description(tree, rows, intervals=not is_heat_map),
        metric_notes(tree, rows),
        functools.partial(draw, grid=grid_of(rows, shown), quantity=quantity),
    )


def _tournaments(tree: xr.DataTree, rows: Rows, sides: Labels) -> Iterator[Panel]:
    """The panels share one scale of colours."""
    dataset = tree[_experiment(rows)].dataset
    win, lose = (
        np.where(flat(dataset, "trials") > 0, flat(dataset, name), flat(dataset, f"{name}_exact"))
        for name in ("win", "lose")
    )
    edges = win - lose
    reach = float(np.nanmax(np.abs(edges[rows.cells]), initial=0.01))
    for place, part in _facets(rows, sides):
        if not has_values(part):
            continue
        wins, edge = grid_of(part, sides), laid_out(part, sides, edges[part.cells])
        yield Panel(
            _experiment(part),
            place,
            label_text(f"win by {' and '.join(reversed(list(sides)))}"),
            sample_description(tree, part, intervals=False),
            ["Each number is the player's chance of a win.", *metric_notes(tree, part)],
            functools.partial(draw_tournament, wins=wins, edge=edge, reach=reach),
        )


def _histogram(tree: xr.DataTree, cell: Rows, observable: str) -> Panel:
    rows = distribution_rows(tree, observable, cell)
    visible = (rows["count"] > 0) | (rows["exact"] * max(cell["trials"][0], 1e4) > 0.5)
    places = np.flatnonzero(visible)
    # A margin with no ties takes only every other value, and would look like a comb.
    step = np.gcd.reduce(np.diff(places)) if len(places) > _FEWEST_POINTS_OF_CURVES else 1
    rows = rows.take(slice(places[0], places[-1] + 1, step))
    grid = Grid(
        {observable: list(rows["value"])},
        rows["estimate"],
        rows["low"],
        rows["high"],
        rows["exact"],
    )
    return Panel(
        _experiment(cell),
        _place_of(cell),
        f"distribution of {label_text(observable)}",
        sample_description(tree, cell),
        [],
        functools.partial(draw_histogram, grid=grid),
    )


def _cards(tree: xr.DataTree, cell: Rows, observable: str) -> Panel:
    dataset = tree[_experiment(cell)].dataset
    samples = observable_samples(dataset, observable, cell.cells)
    sample = next(each for each in samples if cell.cells[0] in each.cells)
    place, trials = np.flatnonzero(sample.cells == cell.cells[0])[0], cell["trials"][0]
    chances = sample.counts[place] / trials if trials else sample.law[place]
    low = sample.observable.low
    return Panel(
        _experiment(cell),
        _place_of(cell),
        f"each card's {label_text(observable)}",
        sample_description(tree, cell, intervals=False),
        [],
        functools.partial(draw_cards, chances=chances, low=low, observable=observable),
    )


def _place_of(cell: Rows) -> str:
    return cell_description({name: cell[name][0] for name in cell.dimensions[_experiment(cell)]})


def _experiment(rows: Rows) -> str:
    return str(rows["experiment"][0])
