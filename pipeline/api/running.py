"""Pricing, running and watching a config."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from pipeline.api.common import Store, public
from pipeline.api.reading import open_run
from pipeline.util.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

    from pipeline.clusters.choice import Client
    from pipeline.config.model import Config
    from pipeline.store.status import ProgressCallback

_log = logging.getLogger(__name__)

ConfigSource: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any]"
Overrides: TypeAlias = "Mapping[str, Any] | Sequence[str] | None"


@public
def run(
    config: ConfigSource,
    store: Store = None,
    *,
    client: Client | None = None,
    workers: int | None = None,
    overrides: Overrides = None,
    progress: bool | None = None,
) -> DataTree:
    """Simulate what the store lacks of a config, publish the run, and open it.

    Args:
        config: A YAML file's path, or the same data as a mapping.
        store: A folder or `s3://bucket/prefix`. Default: `$PIPELINE_STORE`, else `./results`.
        client: A dask client to play on. Its workers need this package, but not the store.
        workers: Without a client, the most cores of this machine to use. Default: all.
        overrides: Values to change, such as `{"trials": 1e8}` or `["sweep.riffles=1..20"]`.
        progress: Whether to show it. Default: in a notebook and at a terminal.

    Returns:
        A tree with a dataset for each experiment. `tree.encoding["source"]` is its path.

    Raises:
        PipelineError: Or one of its subclasses. Work that was finished is kept.

    Example:
        >>> tree = pipeline.run("fair.yaml", overrides={"trials": 1000})
        >>> tree["riffles"].trials.sel(deck_size=52, riffles=7).item()
        1000
    """
    from pipeline.clusters.choice import choose_pool
    from pipeline.runs.run import run_config
    from pipeline.store import store as stores

    loaded = _load(config, overrides)
    with _progress(progress) as on_progress:
        start_pool = choose_pool(loaded, client, workers)
        finished = run_config(loaded, stores.Store(store, patient=True), start_pool, on_progress)
    return open_run(finished.status.label, finished.store.url)


@public
def plan(
    config: ConfigSource,
    store: Store = None,
    *,
    workers: int | None = None,
    overrides: Overrides = None,
) -> DataFrame:
    """For each experiment, what a run would have to simulate, and its seconds on that many cores.

    Where `at_most` is true, targets or searches may need far less.

    Example:
        >>> pipeline.plan("fair.yaml", workers=1000)["cells"].tolist()
        [6]
    """
    import pandas as pd

    from pipeline.clusters.choice import check_workers
    from pipeline.clusters.local_pool import usable_cores
    from pipeline.runs.plan import plan_config
    from pipeline.store import store as stores

    check_workers(workers)
    plans = plan_config(_load(config, overrides), stores.Store(store))
    return pd.DataFrame([each.record(workers or usable_cores()) for each in plans])


@public
def submit(
    config: ConfigSource,
    store: Store = None,
    *,
    cluster: str | os.PathLike[str],
    overrides: Overrides = None,
) -> str:
    """Start a run on a cluster, leave it to go on alone, and give its `name@id`.

    `cluster` is a dask scheduler's address, or a YAML file that describes a cluster. It must be
    able to write to the store.

    Example:
        >>> label = pipeline.submit("fair.yaml", cluster=scheduler_address)
        >>> pipeline.status(label, watch=True)["state"].tolist()
        ['finished']
    """
    from pipeline.clusters.spec import read_cluster
    from pipeline.runs.submit import submit_config
    from pipeline.store import store as stores

    if not isinstance(cluster, str | os.PathLike):
        raise InputError(f"`cluster` is a scheduler's address or a file's path, not {cluster!r}.")
    loaded, spec = _load(config, overrides), read_cluster(os.fspath(cluster))
    return submit_config(loaded, stores.Store(store, patient=True), spec).label


@public
def status(
    run: str | os.PathLike[str] | None = None, store: Store = None, *, watch: bool = False
) -> DataFrame:
    """How the run of that name last started stands; with no name, all unfinished runs do.

    With `watch`, it first follows them to their ends.

    Example:
        >>> pipeline.status("fair")[["state", "progress"]]
              state  progress
        0  finished       1.0
    """
    from pipeline.api.reading import runs_frame
    from pipeline.runs.listing import current_runs
    from pipeline.runs.status import follow

    opened, runs = current_runs(run, store)
    if watch:
        with _progress(None) as on_progress:
            runs = [follow(opened, each, on_progress) for each in runs]
    return runs_frame(opened, runs)


@public
def cancel(run: str | os.PathLike[str], store: Store = None) -> str:
    """Stop a run, from any machine that sees the store, and give its state. Its work is kept.

    Example:
        >>> pipeline.cancel("fair")  # Too late for this one.
        'finished'
    """
    from pipeline.runs.listing import current_runs
    from pipeline.runs.status import cancel_run

    opened, [started] = current_runs(run, store)
    return cancel_run(opened, started).state


def _load(config: ConfigSource, overrides: Overrides) -> Config:
    from pipeline.config.loader import load_config
    from pipeline.config.overrides import override_texts

    loaded = load_config(config, overrides=override_texts(overrides))
    for text in loaded.notes:
        _log.info(text)
    return loaded


def _progress(wanted: bool | None) -> contextlib.AbstractContextManager[ProgressCallback | None]:
    from pipeline.reports.progress import progress_display

    return contextlib.nullcontext() if wanted is False else progress_display(in_logs=bool(wanted))
