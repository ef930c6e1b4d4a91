"""What a reader must be told about rows before trusting them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from pipeline.report.rounding import exact_text, interval_texts, percent_text, z_text
from pipeline.report.rows import Rows, flat
from pipeline.text import counted, label_text

_MOST_GAPS_LISTED = 5


def warnings(tree: xr.DataTree, rows: Rows) -> list[str]:
    """Whatever is amiss with the run or with these rows of it."""
    found = [_partial_warning(tree), _max_warning(rows), _gap_warning(rows)]
    return [warning for warning in found if warning]


def metric_notes(tree: xr.DataTree, rows: Rows) -> list[str]:
    """The caveats that the games attach to the metrics among `rows`."""
    if "metric" not in rows.columns:
        return []
    shown = dict.fromkeys(zip(rows["experiment"].tolist(), rows["metric"].tolist(), strict=True))
    notes = (
        label_text(f"{metric}: {rules['metrics'][metric]['note']}")
        for experiment, metric in shown
        for rules in tree[experiment].attrs["rule_sets"]
        if rules["metrics"].get(metric, {}).get("note")
    )
    return list(dict.fromkeys(notes))


def partial_mark(tree: xr.DataTree) -> str:
    """What follows a title, so that a table or a plot of an unfinished run says so itself."""
    return " (PARTIAL: the run is unfinished)" if tree.attrs["state"] == "partial" else ""


def sample_description(tree: xr.DataTree, rows: Rows, *, intervals: bool = True) -> str:
    """The game, the trials and the level behind the rows of one experiment."""
    game, trials = label_text(tree[rows["experiment"][0]].attrs["game"]), trial_counts(rows)
    if not trials:
        return game
    if trials == {0}:
        return f"{game}, no trials: exact values alone"
    fewest = f"{min(trials):,} to " if len(trials) > 1 else ""
    description = f"{game}, {fewest}{counted(max(trials), 'trial')} a cell"
    if not intervals:
        return description
    joint = f" that hold for {rows.family:,} rows at once" if rows.family > 1 else ""
    return f"{description}, {percent_text(rows.confidence)} intervals{joint}"


def trial_counts(rows: Rows) -> set[int]:
    return set(rows["trials"].tolist()) - {None}


def cell_description(labels: Mapping[str, Any]) -> str:
    return ", ".join(f"{label_text(name)}={label_text(label)}" for name, label in labels.items())


def _partial_warning(tree: xr.DataTree) -> str | None:
    if not partial_mark(tree):
        return None
    groups = (tree[name].dataset for name in tree.attrs["experiments"])
    reasons = np.concatenate([flat(group, "stop_reason").astype(object) for group in groups])
    unfinished, cells = np.sum(reasons == "unfinished"), np.sum(reasons != "excluded")
    return (
        f"these are partial results: the run is unfinished, with trials to come in "
        f"{unfinished:,} of {counted(int(cells), 'cell')}."
    )


def _max_warning(rows: Rows) -> str | None:
    short = rows.take(rows["stop_reason"] == "max")
    cells = set(zip(short["experiment"].tolist(), short.cells.tolist(), strict=True))
    if not cells:
        return None
    return (
        f"{counted(len(cells), 'cell')} reached max trials before the precision target. "
        "Raise max and run again: only the new trials are simulated."
    )


def _gap_warning(rows: Rows) -> str | None:
    if not rows.gaps_found:
        return None
    gaps = rows.take(rows.gaps)
    worst = gaps.take(np.argsort(gaps.p_values, kind="stable")[:_MOST_GAPS_LISTED])
    lines = [
        f"chance cannot explain the gap from the exact value in {counted(rows.gaps_found, 'row')}. "
        "The simulation or the exact value is wrong.",
        *(f"  {_gap_line(record, rows.label_names)}" for record in worst.records()),
    ]
    if len(gaps) > len(worst):
        lines.append(f"  and {len(gaps) - len(worst):,} more")
    if rows.gaps_found > len(gaps):
        lines.append(f"  {rows.gaps_found - len(gaps):,} outside the rows asked for")
    return "\n".join(lines)


def _gap_line(record: Mapping[str, Any], label_names: Sequence[str]) -> str:
    labels = {name: record[name] for name in label_names if record.get(name) is not None}
    estimate, low, high, exact, z = (
        np.nan if record[name] is None else record[name]
        for name in ("estimate", "low", "high", "exact", "z")
    )
    found = interval_texts(estimate, low, high)[0] or "inf"
    distance = f" (z = {z_text(z)})" if np.isfinite(z) else ""
    return f"{cell_description(labels)}: {found} against {exact_text(exact) or 'inf'}{distance}"
