"""Which pictures fit a metric. Panels come lazily, since a huge run has too many to draw."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pipeline.analysis.answers import search_answers
from pipeline.analysis.rows import Column, Rows
from pipeline.reports.caveats import metric_notes, sample_description
from pipeline.reports.plots.cell_panels import distribution_panels
from pipeline.reports.plots.grid import grid_of, laid_out, present_labels
from pipeline.reports.plots.heat_maps import draw_heat_map, draw_tournament
from pipeline.reports.plots.panel import COLOURS, Panel, Quantity, needs_logarithms, short_label
from pipeline.reports.plots.plotted import Plotted
from pipeline.reports.plots.search_answers import answer_name, answer_notes, answer_rows
from pipeline.reports.plots.series import draw_curves, draw_dots
from pipeline.reports.tables import is_number
from pipeline.stats.metrics import Metric
from pipeline.store.samples import flat, rule_sets, search_of
from pipeline.util.dataset_names import (
    CELL_KEY,
    RULE_SET,
    SEARCH_THRESHOLD,
    TRIALS,
    metric_variable,
)
from pipeline.util.names import find_name
from pipeline.util.text import label_text, labels_text

Labels = Mapping[str, Sequence[Any]]

_FEWEST_POINTS_OF_CURVES = 5


def metric_panels(plotted: Plotted, metric: str) -> Iterator[Panel]:
    rows = plotted.rows.where("metric", {metric})
    if not has_values(rows):
        return
    yield from _answer_panels(plotted, rows)
    rows = _without_idle_dimensions(plotted, rows)
    varying, search = _varying(rows), search_of(plotted.dataset(rows))
    across = _chosen_dimension(plotted, varying) or (search.dimension if search else None)
    sides = None if across else _sides(varying)
    if not varying:
        histogram = _rules(plotted, rows)[0].histogram
        yield from distribution_panels(replace(plotted, rows=rows), histogram)
    elif sides and metric == "win" and "lose" in plotted.dataset(rows).attrs["metrics"]:
        yield from _tournaments(plotted, rows, sides)
    else:
        shown, is_heat_map = (sides, True) if sides else _arrangement(plotted, varying, across)
        quantity, sample = _quantity(plotted, rows), _sample(plotted, intervals=not is_heat_map)
        description = label_text(f"{metric} by {' and '.join(shown)}")
        for place, part in _facets(rows, shown):
            if has_values(part):
                own = replace(quantity, references=_references(plotted, part))
                draw = _drawing(part, shown, own, is_heat_map=is_heat_map)
                notes = _notes(plotted, part)
                yield Panel(plotted.subject, place, description, part, sample, notes, draw)


def has_values(rows: Rows) -> bool:
    return bool(np.any(np.isfinite(rows["estimate"]) | np.isfinite(rows["exact"])))


def _answer_panels(plotted: Plotted, rows: Rows) -> Iterator[Panel]:
    """Where the metric's searches ended, if there are several to set side by side."""
    by_run = [(own, search_answers(tree, own)) for tree, own in plotted.by_run(rows)]
    answers = [answer for _, own in by_run for answer in own]
    if len(answers) < 2 or len({each.search.dimension for each in answers}) > 1:
        return
    found, name = answer_rows([each for each in by_run if each[1]]), answer_name(answers)
    values, varying = found["estimate"][np.isfinite(found["estimate"])], _varying(found)
    label, is_whole = short_label(answers[0].search.dimension), bool(np.all(values % 1 == 0))
    quantity = Quantity(label, False, values, needs_logarithms(values), is_whole=is_whole)
    shown, is_heat_map = _arrangement(plotted, varying, _chosen_dimension(plotted, varying))
    for place, part in _facets(found, shown):
        if has_values(part):
            draw = _drawing(part, shown, quantity, is_heat_map=is_heat_map)
            notes = [f"{label_text(plotted.subject)}: {each}" for each in answer_notes(answers)]
            yield Panel(plotted.subject, place, name, part, lambda _: name, notes, draw)


def _by_cell(plotted: Plotted, rows: Rows, read: Callable[[Any], Column]) -> Column:
    """For each row, what `read` gives of its run's dataset for its cell. Runs lie in turn."""
    return np.concatenate(
        [read(plotted.dataset(own))[own.cells] for _, own in plotted.by_run(rows)]
    )


def _rules(plotted: Plotted, rows: Rows) -> list[Metric]:
    """The stored rule of each row's metric, which is one."""

    def read(dataset: Any) -> Column:
        own = [rules.metrics.get(rows["metric"][0]) for rules in rule_sets(dataset)]
        return np.array(own, object).take(flat(dataset, RULE_SET))

    return list(_by_cell(plotted, rows, read))


def _without_idle_dimensions(plotted: Plotted, rows: Rows) -> Rows:
    """A dimension along which the trials and the rule stay the same keeps just its first label."""
    keys = _by_cell(plotted, rows, lambda dataset: flat(dataset, CELL_KEY))
    rules, numbers = _rules(plotted, rows), dict[object, int]()
    kinds = np.array(
        [
            numbers.setdefault(each, len(numbers))
            for each in zip(keys, rules, rows["trials"], strict=True)
        ]
    )
    varying = _varying(rows)
    for name in [name for name in varying if name != _chosen_dimension(plotted, varying)]:
        own = rows.dimensions[_experiment(rows)]
        lines = rows.groups([other for other in own if other != name]).values()
        is_idle = len(lines) < len(rows) and all(len(set(kinds[each])) == 1 for each in lines)
        if is_idle and name != plotted.run_dimension:
            firsts = np.sort([each[0] for each in lines])
            others = {other: labels for other, labels in own.items() if other != name}
            rows = replace(rows.take(firsts), dimensions=dict.fromkeys(rows.dimensions, others))
            kinds = kinds[firsts]
    return rows


def _chosen_dimension(plotted: Plotted, varying: Labels) -> str | None:
    return find_name(plotted.look.x, varying) if plotted.look.x else None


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


def _arrangement(plotted: Plotted, varying: Labels, across: str | None) -> tuple[Labels, bool]:
    """The dimensions that share a panel, the one across it first, and whether it is a heat map."""
    run = plotted.run_dimension if len(plotted.trees) > 1 else None

    def merit(name: str) -> tuple[bool, bool, bool, int]:
        labels = varying[name]
        is_curve = is_number(labels[0]) and len(labels) >= _FEWEST_POINTS_OF_CURVES
        return name == across, name != run, is_curve, len(labels)

    main, *others = sorted(varying, key=merit, reverse=True)
    others.sort(key=lambda name: name != run)
    most_series = len(COLOURS) if merit(main)[2] or main == across or run else 2
    if others and len(varying[others[0]]) > most_series and main != across:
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
        yield labels_text(dict(zip(fixed, labels, strict=True))), rows.take(places)


def _quantity(plotted: Plotted, rows: Rows) -> Quantity:
    rule = _rules(plotted, rows.take(slice(1)))[0]
    # A scale that spans the bounds too does not turn noise into strong colours.
    values = np.concatenate([rows[field] for field in ("estimate", "low", "high", "exact")])
    label = f"{short_label(rows['metric'][0])} ({rule.unit})"
    shown = np.where(np.isnan(rows["estimate"]), rows["exact"], rows["estimate"])
    return Quantity(
        label, rule.breaks_even_at_zero, values[np.isfinite(values)], needs_logarithms(shown)
    )


def _references(plotted: Plotted, rows: Rows) -> list[float]:
    """The value that the user asks to mark, or else a search's thresholds."""
    if plotted.look.reference is not None:
        return [plotted.look.reference]
    marks = set()
    for _, own in plotted.by_run(rows):
        dataset = plotted.dataset(own)
        if (search := search_of(dataset)) and search.metric == own["metric"][0]:
            marks.update(flat(dataset, SEARCH_THRESHOLD)[own.cells].tolist())
    return sorted(marks)


def _drawing(rows: Rows, shown: Labels, quantity: Quantity, *, is_heat_map: bool) -> Any:
    main = next(iter(shown.values()))
    is_curve = is_number(main[0]) and len(main) > 2
    draw = draw_heat_map if is_heat_map else draw_curves if is_curve else draw_dots
    return functools.partial(draw, grid=grid_of(rows, shown), quantity=quantity)


def _sample(plotted: Plotted, *, intervals: bool) -> Callable[[Rows], str]:
    def sample(rows: Rows) -> str:
        each = (
            sample_description(
                tree, replace(own, confidence=tree.attrs["confidence"]), intervals=intervals
            )
            for tree, own in plotted.by_run(rows)
        )
        return "; ".join(dict.fromkeys(each))

    return sample


def _notes(plotted: Plotted, rows: Rows) -> list[str]:
    return [note for each in plotted.by_run(rows) for note in metric_notes(*each)]


def _tournaments(plotted: Plotted, rows: Rows, sides: Labels) -> Iterator[Panel]:
    """The panels share one scale of colours."""

    def edges(dataset: Any) -> Column:
        win, lose = (
            np.where(
                flat(dataset, TRIALS) > 0,
                *(flat(dataset, metric_variable(name, field)) for field in ("estimate", "exact")),
            )
            for name in ("win", "lose")
        )
        return np.asarray(win - lose)

    reach = float(np.nanmax(np.abs(_by_cell(plotted, rows, edges)), initial=0.01))
    for place, part in _facets(rows, sides):
        if not has_values(part):
            continue
        wins, edge = grid_of(part, sides), laid_out(part, sides, _by_cell(plotted, part, edges))
        yield Panel(
            plotted.subject,
            place,
            label_text(f"win by {' and '.join(reversed(list(sides)))}"),
            part,
            _sample(plotted, intervals=False),
            [
                "In a tournament, each number is the player's chance of a win.",
                *_notes(plotted, part),
            ],
            functools.partial(draw_tournament, wins=wins, edge=edge, reach=reach),
        )


def _experiment(rows: Rows) -> str:
    return str(rows["experiment"][0])
