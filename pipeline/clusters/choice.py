"""Turns the user's choice of where to play into a pool. dask is imported only if it is used."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from pipeline.clusters.local_pool import local_pool
from pipeline.clusters.spec import BatchSpec, ClusterSpec, SchedulerSpec, read_cluster
from pipeline.config.model import Config
from pipeline.engine.pool import Pool, PoolFactory
from pipeline.util.errors import InputError

if TYPE_CHECKING:
    from distributed import Client


__all__ = ["Client", "check_workers", "choose_pool"]


def choose_pool(
    cluster: str | os.PathLike[str] | None, client: Client | None, workers: int | None
) -> PoolFactory:
    """Check the arguments that say where to play, and return a function that starts that pool."""
    if cluster is None and client is None:
        check_workers(workers)
        return partial(local_pool, workers=workers)
    if workers is not None:
        raise InputError("`workers` is for this machine alone. A cluster has its own size.")
    if cluster is not None and client is not None:
        raise InputError("Give `cluster` or `client`, not both.")
    return partial(_cluster_pool, _checked(client) if cluster is None else read_cluster(cluster))


def check_workers(workers: object) -> None:
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise InputError(f"`workers` must be a whole number, 1 or more, not {workers!r}.")


@contextlib.contextmanager
def _cluster_pool(cluster: ClusterSpec | Client, config: Config) -> Iterator[Pool]:
    from pipeline.clusters.batch.cluster import batch_pool
    from pipeline.clusters.dask.clients import existing_scheduler
    from pipeline.clusters.dask.pool import dask_pool

    with contextlib.ExitStack() as stack:
        if isinstance(cluster, BatchSpec):
            yield stack.enter_context(batch_pool(cluster, config.plugins))
            return
        if isinstance(cluster, SchedulerSpec):
            cluster = stack.enter_context(existing_scheduler(cluster))
        yield stack.enter_context(dask_pool(cluster, config.plugins))


def _checked(client: object) -> Client:
    from distributed import Client

    if not isinstance(client, Client):
        raise InputError(f"`client` must be a dask.distributed.Client, not {client!r}.")
    if client.asynchronous or client.status != "running":
        raise InputError("`client` must be open, and not asynchronous.")
    return client
