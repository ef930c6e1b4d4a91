"""What a query found, as tables, with the notes and warnings that go with them."""

from collections.abc import Iterator

import numpy as np

from pipeline.analysis.arranging import Arranged, Source, arranged
from pipeline.analysis.asking import QueryResult
from pipeline.analysis.index import IndexedExperiment
from pipeline.analysis.query import Query
from pipeline.analysis.rows import MET, RUN, Rows
from pipeline.reports import caveats
from pipeline.reports.answers import answer_lines
from pipeline.reports.result_tables import result_tables
from pipeline.reports.rounding import (
    exact_text,
    interval_texts,
    percent_text,
    supported_decimals,
    z_text,
)
from pipeline.reports.tables import (
    Table,
    TableColumn,
    cut_short,
    is_number,
    number_column,
    values_column,
)
from pipeline.util.option_names import option
from pipeline.util.text import counted, label_text, labels_text

_INTERVAL = ("estimate", "low", "high")


def tables_of(found: QueryResult, query: Query, most_rows: int) -> Iterator[Table]:
    if found.tree is not None and not (query.columns or query.pivot):
        rows = found.rows.visible()
        yield from result_tables(found.tree, rows, most_rows=most_rows, keep_order=bool(query.sort))
    elif len(found.rows):
        yield _flat_table(found, query, most_rows)


def notes_of(found: QueryResult) -> Iterator[str]:
    """What a table says under its rows, for the formats that have no place for it."""
    yield from found.notes
    if (tree := found.tree) is not None:
        yield from caveats.metric_notes(tree, found.rows)
        for experiment, own in found.rows.split("experiment"):
            if lines := answer_lines(tree, own):
                yield f"{label_text(experiment)}: " + "\n  ".join(lines)
    elif "metric" in found.rows.columns:
        notes = (note for each in _by_source(found) for note in _metric_notes(*each))
        yield from caveats.joined_notes(notes)


def warnings_of(found: QueryResult) -> list[str]:
    hint = (
        f"{counted(found.rows.unplayed, 'row')} with no trials could not pass. "
        f"Filter those by their exact values, as in {option('where', 'exact<0.25')}."
    )
    hints = [hint] if found.rows.unplayed else []
    if found.tree is not None:
        return [*caveats.warnings(found.tree, found.rows.visible()), *hints]
    short = found.rows.take(found.rows["stop_reason"] == "max")
    searched = {
        (label, each.name)
        for label in set(short[RUN]) & found.runs.keys()
        for each in found.runs[label].experiments
        if each.searched_metric
    }
    owners = zip(short[RUN], short["experiment"], strict=True)
    short = short.take(np.array([each not in searched for each in owners], np.bool_))
    warnings = [caveats.max_warning(short), caveats.gap_warning(found.rows.visible())]
    if len(found.levels) > 1:
        warnings.append(
            f"the runs' intervals are at different levels ({_levels(found)}). "
            f"Bring them to one with {option('confidence')}."
        )
    if unfinished := int(np.sum(found.rows["stop_reason"] == "unfinished")):
        warnings.append(f"these are partial results: {counted(unfinished, 'row')} await trials.")
    return [warning for warning in (*warnings, *hints) if warning]


def _by_source(found: QueryResult) -> Iterator[tuple[IndexedExperiment, Rows]]:
    """The rows of each experiment and metric with anything to note. A pool goes by its first."""
    noted = {
        (label, each.name): each
        for label, run in found.runs.items()
        for each in run.experiments
        if each.searched_metric or any(each.notes.values())
    }
    groups = found.rows.groups([RUN, "experiment", "metric"]) if noted else {}
    for (label, name, _), places in groups.items():
        if own := noted.get((label, name)) or noted.get(
            (label.split(", ")[0], name.split(", ")[0])
        ):
            yield own, found.rows.take(places)


def _metric_notes(experiment: IndexedExperiment, rows: Rows) -> Iterator[caveats.Note]:
    metric, game = rows["metric"][0], experiment.simulated["game"].values[0]
    yield from caveats.applicable_notes(game, experiment.notes.get(metric, ()), rows)
    if metric == experiment.searched_metric:
        yield metric, "where it was searched, its intervals are widened for that."


def _flat_table(found: QueryResult, query: Query, most_rows: int) -> Table:
    rows, shared = found.rows, dict[str, object]()
    names = list(query.columns)
    if not (names or query.pivot):
        names, shared = _usual_columns(rows)
    layout = arranged(rows, names, query.pivot)
    total = max(len(source.places) for source in layout.sources.values())
    columns = [
        _column(header, layout, Source(field, places[:most_rows]))
        for header, (field, places) in layout.sources.items()
    ]
    footnotes = list(notes_of(found))
    if total > most_rows:
        footnotes.append(cut_short(most_rows, total))
    facts = [labels_text(shared)] if shared else []
    if {"low", "high"} & {source.field for source in layout.sources.values()}:
        facts.append(f"{_levels(found)} intervals{caveats.family_clause(rows)}")
    flagged = () if query.pivot else np.flatnonzero(rows.gaps[:most_rows]).tolist()
    title = caveats.partial_mark(found.tree).strip() if found.tree is not None else ""
    return Table(columns, title, "; ".join(facts), footnotes, flagged=frozenset(flagged))


def _usual_columns(rows: Rows) -> tuple[list[str], dict[str, object]]:
    """The columns that are worth their room, and the labels that all the rows share."""
    names, shared = [], {}
    for name in rows.label_names:
        first, *others = dict.fromkeys(rows[name].tolist())
        if others or name == "metric":
            names.append(name)
        elif first is not None:
            shared[name] = first
    known = [name for name in ("exact", "z") if not np.isnan(rows[name]).all()]
    counts = [name for name in ("count", MET, f"result.{MET}") if name in rows.columns]
    return list(dict.fromkeys([*names, *_INTERVAL, *known, *counts, "trials"])), shared


def _column(header: str, layout: Arranged, source: Source) -> TableColumn:
    rows, field = layout.rows, source.field
    values = [None if place < 0 else rows[field][place] for place in source.places.tolist()]
    if field in rows.label_names or field in rows.hidden:
        texts = ["" if value is None else label_text(value) for value in values]
        is_numeric = any(map(is_number, values))
        return (
            number_column(header, texts) if is_numeric else TableColumn(label_text(header), texts)
        )
    if field not in (*_INTERVAL, "exact", "z"):
        return values_column(header, values)
    texts = ["" if place < 0 else _result_text(rows, field, place) for place in source.places]
    return number_column(header, texts, optional=header in ("exact", "z"))


def _result_text(rows: Rows, field: str, place: int) -> str:
    estimate, low, high = (rows[name][place] for name in _INTERVAL)
    if field == "exact":
        return exact_text(rows[field][place], decimals=supported_decimals(estimate, low, high))
    if field == "z":
        return z_text(rows[field][place])
    return interval_texts(estimate, low, high)[_INTERVAL.index(field)]


def _levels(found: QueryResult) -> str:
    return " and ".join(map(percent_text, found.levels))
