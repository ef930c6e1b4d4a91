"""The rows that one experiment gives a figure, or like experiments of several runs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from pipeline.analysis.rows import RUN, Rows, join_rows
from pipeline.analysis.sources import label_of
from pipeline.reports.plots.panel import PlotOptions


@dataclass(frozen=True)
class Plotted:
    """`trees` has each run by its label. If there are several, that is a dimension of the rows."""

    subject: str
    rows: Rows
    trees: Mapping[str, xr.DataTree]
    look: PlotOptions = field(default_factory=PlotOptions)
    run_dimension: str = RUN

    def tree(self, rows: Rows) -> xr.DataTree:
        """That of the first of these rows."""
        is_one = len(self.trees) == 1
        return self.trees[next(iter(self.trees)) if is_one else rows[self.run_dimension][0]]

    def dataset(self, rows: Rows) -> xr.Dataset:
        return self.tree(rows)[rows["experiment"][0]].dataset

    def by_run(self, rows: Rows) -> Iterator[tuple[xr.DataTree, Rows]]:
        for places in rows.groups([self.run_dimension] * (len(self.trees) > 1)).values():
            own = rows.take(places)
            yield self.tree(own), own


def plotted_experiments(
    runs: Sequence[tuple[xr.DataTree, Rows]], look: PlotOptions
) -> list[Plotted]:
    """Experiments with the same dimensions go together if they share a name, or each is alone."""
    names = Counter(tree.attrs["name"] for tree, _ in runs)
    is_each_alone = all(len(set(rows["experiment"])) == 1 for _, rows in runs)
    alike: dict[object, dict[str, tuple[xr.DataTree, Rows]]] = {}
    for tree, rows in runs:
        name = tree.attrs["name"]
        label = name if names[name] == 1 else label_of(tree)
        for experiment, own in rows.split("experiment"):
            kind = is_each_alone or experiment, frozenset(rows.dimensions[experiment])
            alike.setdefault(kind, {})[label] = tree, own.of_experiments([experiment])
    return [_together(members, look, names_runs=len(runs) > 1) for members in alike.values()]


def _together(
    members: Mapping[str, tuple[xr.DataTree, Rows]], look: PlotOptions, *, names_runs: bool
) -> Plotted:
    trees = {label: tree for label, (tree, _) in members.items()}
    parts = [rows for _, rows in members.values()]
    subject = ", ".join(dict.fromkeys(rows["experiment"][0] for rows in parts))
    if len(parts) == 1:
        return Plotted(f"{next(iter(trees))}: " * names_runs + subject, parts[0], trees, look)
    owns = [own for rows in parts for own in rows.dimensions.values()]
    dimensions = {}
    for name in owns[0]:
        dimensions[name] = list(dict.fromkeys(each for own in owns for each in own[name]))
    # A sweep may have a variable of that name.
    run = f"result.{RUN}" if RUN in dimensions else RUN
    rows = join_rows(parts)
    labels = np.repeat(np.array(list(trees), object), list(map(len, parts)))
    columns = {"experiment": rows["experiment"], run: labels, **rows.columns}
    for name, own in dimensions.items():
        if len({isinstance(each, str) for each in own}) > 1:
            dimensions[name] = list(dict.fromkeys(map(str, own)))
            columns[name] = np.array(list(map(str, columns[name])), object)
    every = {name: {**dimensions, run: list(trees)} for name in rows.dimensions}
    return Plotted(subject, replace(rows, columns=columns, dimensions=every), trees, look, run)
