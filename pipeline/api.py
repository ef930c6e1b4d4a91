"""The two functions of the Python interface."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pipeline.errors import InputError

if TYPE_CHECKING:
    from distributed import Client
    from xarray import DataTree


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    store: str | os.PathLike[str] | None = None,
    *,
    client: Client | None = None,
    workers: int | None = None,
) -> DataTree:
    """Simulate what the store lacks of a config, publish the run, and open it.

    Args:
        config: A YAML file's path, or the same data as a mapping.
        store: A folder or `s3://bucket/prefix`. Default: `$PIPELINE_STORE`, else `./results`.
        client: A dask client to play on. Its workers need this package, but not the store.
        workers: Without a client, the most cores of this machine to use. Default: all.

    Returns:
        A tree with a dataset for each experiment. `tree.encoding["source"]` is its path.

    Raises:
        PipelineError: Or one of its subclasses. Work that was finished is kept.
    """
    from pipeline.config.loading import load_config
    from pipeline.engine.clusters.choice import choose_pool
    from pipeline.engine.observer import Observer
    from pipeline.engine.runs import run_config
    from pipeline.store.store import Store

    if client is not None:
        _check_client(client)
    loaded, observer = load_config(config), Observer()
    start_pool = choose_pool(loaded, observer, client, workers)
    finished = run_config(loaded, Store(store), start_pool, observer)
    return open_run(finished.status.label, finished.store.url)


def open_run(
    run: str | os.PathLike[str],
    store: str | os.PathLike[str] | None = None,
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
    """
    from pipeline.engine.observer import Observer
    from pipeline.store.reading import read_run

    return read_run(run, store, partial=partial, notify=Observer().warn)


def _check_client(client: object) -> None:
    from distributed import Client

    if not isinstance(client, Client):
        raise InputError(f"`client` must be a dask.distributed.Client, not {client!r}.")
    if client.asynchronous or client.status != "running":
        raise InputError("`client` must be open, and not asynchronous.")
