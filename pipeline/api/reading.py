"""Reading stored runs. Nothing here simulates, or runs a plug-in's code."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from pipeline.api.common import Run, Store, frame_of, public

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import Dataset, DataTree

    from pipeline.reports.plots.drawing import Figure
    from pipeline.store import store as stores
    from pipeline.store.status import Status

Names: TypeAlias = "str | Sequence[str] | None"
Where: TypeAlias = "str | Sequence[str] | Mapping[str, Any] | None"

_Data = TypeVar("_Data", "Dataset", "DataTree")


@public
def open_run(
    run: str | os.PathLike[str],
    store: Store = None,
    *,
    partial: bool = False,
) -> DataTree:
    """Open a stored run, having checked that it is whole. No plug-in's code is run.

    Args:
        run: A name (the run last finished or reused), `name@id`, or a dataset's path.
        store: As for `run`. It is not used with a path.
        partial: Take the run last started, and if it is unfinished, its counts so far.

    Raises:
        InputError: There is no such run.
        StoreError: The run is unfinished, damaged, or of a newer format.

    Example:
        >>> pipeline.open_run("fair")["riffles"].win.dims
        ('deck_size', 'riffles')
    """
    from pipeline.runs.open import read_run

    return read_run(run, store, partial=partial)


@public
def query(
    run: Run | Sequence[Run] | None = None,
    store: Store = None,
    *,
    all: bool = False,
    where: Where = None,
    metric: Names = None,
    experiment: Names = None,
    distribution: str | None = None,
    smallest: str | None = None,
    largest: str | None = None,
    sort: Names = None,
    limit: int | None = None,
    confidence: float | str | None = None,
    interval: Literal["wilson", "exact"] | None = None,
    simultaneous: bool = False,
    pool: bool = False,
    columns: Names = None,
    pivot: str | None = None,
    partial: bool = False,
) -> DataFrame:
    """A row for each cell and metric. The keywords are the options of `pipeline query`.

    Args:
        run: A name, a path or a tree. Rows of a list of them, or of `all` finished runs, also say
            what run they are from and what their cells simulated.
        where: A filter such as `"riffles=5..8"` or `"high<0.51"`, a list of them, or a mapping
            such as `{"deck_size": 52, "shuffle.riffle.times": [6, 7]}`.

    Returns:
        The rows. `attrs["notes"]` holds what the command would say beside them.

    Example:
        >>> rows = pipeline.query("fair", metric="win", where={"deck_size": 52})
        >>> rows["exact"].round(3).tolist()
        [0.911, 0.748, 0.63]
    """
    from pipeline.analysis.arranging import arranged
    from pipeline.analysis.asking import ask
    from pipeline.analysis.query import read_query
    from pipeline.reports.query_tables import notes_of, warnings_of

    question = read_query(
        experiment=experiment,
        metric=metric,
        where=where,
        distribution=distribution,
        smallest=smallest,
        largest=largest,
        sort=sort,
        limit=limit,
        confidence=confidence,
        interval=interval,
        simultaneous=simultaneous,
        pool=pool,
        columns=columns,
        pivot=pivot,
    )
    found = ask(run, question, store, every_run=all, partial=partial)
    layout = arranged(found.rows, question.columns, question.pivot)
    shown = {header: layout.column(header) for header in layout.sources}
    return frame_of(shown, notes_of(found), warnings_of(found))


@public
def compare(
    run: Run,
    other: Run | None = None,
    *,
    store: Store = None,
    across: str | None = None,
    baseline: str | float | None = None,
    where: Where = None,
    metric: Names = None,
    experiment: Names = None,
    confidence: float | str | None = None,
) -> DataFrame:
    """`other` less `run`, or differences `across` a dimension. The intervals hold all at once.

    Example:
        >>> rows = pipeline.compare("fair", across="riffles", baseline=8, metric="win")
        >>> rows["verdict"].tolist()
        ['higher', 'higher', 'higher', 'higher']
    """
    from pipeline.analysis.asking import ask_to_compare
    from pipeline.analysis.query import read_query
    from pipeline.reports.comparison_tables import comparison_notes, pairing_notes
    from pipeline.util.text import label_text

    question = read_query(experiment=experiment, metric=metric, where=where, confidence=confidence)
    label = None if baseline is None else label_text(baseline)
    pairs, rows = ask_to_compare((run, other), question, store, across=across, baseline=label)
    return frame_of(rows.columns, [*pairing_notes(rows), *comparison_notes(pairs, rows)])


@public
def sql(query: str, store: Store = None) -> DataFrame:
    """Ask the whole store in DuckDB's SQL, over the tables `runs`, `results` and `counts`.

    Example:
        >>> pipeline.sql("SELECT DISTINCT deck_size FROM results ORDER BY 1")["deck_size"].tolist()
        [24, 52]
    """
    from pipeline.analysis.sql import sql_result
    from pipeline.store import store as stores

    with sql_result(query, stores.Store(store)) as result:
        return result.frame()


@public
def list_runs(
    name: str = "", store: Store = None, *, game: str | None = None, shuffle: str | None = None
) -> DataFrame:
    """The store's runs, newest first. `name` is part of a name, or a pattern with * and ?.

    Example:
        >>> set(pipeline.list_runs(game="high_low")["name"])
        {'fair'}
    """
    from pipeline.runs import listing
    from pipeline.store import store as stores

    opened = stores.Store(store)
    return runs_frame(opened, listing.list_runs(opened, name, game, shuffle))


def runs_frame(store: stores.Store, runs: Sequence[Status]) -> DataFrame:
    import pandas as pd

    from pipeline.runs.listing import run_record
    from pipeline.store.status import Status

    fields = run_record(store, Status(name="", id="", state="queued"))
    records = [{"run": each.label, **run_record(store, each)} for each in runs]
    frame = pd.DataFrame(records, columns=["run", *fields])
    return frame.assign(date=pd.to_datetime(frame["date"], utc=True))


@public
def plot(
    run: Run | Sequence[Run],
    store: Store = None,
    *,
    where: Where = None,
    metric: Names = None,
    experiment: Names = None,
    distribution: str | None = None,
    x: str | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    size: tuple[float, float] | None = None,
    logx: bool | None = None,
    logy: bool | None = None,
    reference: float | None = None,
) -> Figure:
    """Draw one run or several, in the kind of picture that fits each experiment.

    Args:
        x: The dimension to run across. Default: the one that suits best.
        title: Default: the run's description. `""` gives none.
        size: The width and height in inches.
        logx, logy: Default: as the values call for.
        reference: A value of the metric to mark with a line.

    Example:
        >>> figure = pipeline.plot("fair", metric="win", reference=0.5, title="", size=(5, 3))
        >>> figure.savefig("fair.pdf")
    """
    from pipeline.analysis.query import read_query
    from pipeline.reports.plots.drawing import figure_of
    from pipeline.reports.plots.panel import PlotOptions

    selection = read_query(
        experiment=experiment, metric=metric, where=where, distribution=distribution
    )
    look = PlotOptions(x, title, xlabel, ylabel, size, logx, logy, reference)
    runs = run if isinstance(run, Sequence) and not isinstance(run, str) else [run]
    return figure_of(runs, selection, look, store).figure


def for_netcdf(data: _Data) -> _Data:
    """A copy of a run, or of one experiment's dataset, that `to_netcdf` can write.

    netCDF has no nested attributes, so in the copy those are JSON text.

    Example:
        >>> pipeline.for_netcdf(pipeline.open_run("fair")).to_netcdf("fair.nc")
    """
    from xarray import DataTree

    from pipeline.reports.export import netcdf_dataset, netcdf_tree

    return netcdf_tree(data) if isinstance(data, DataTree) else netcdf_dataset(data)
