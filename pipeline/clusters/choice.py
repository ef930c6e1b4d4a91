"""From the user's choice of cluster to a pool. dask is imported only if it is used."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pipeline.clusters.local_pool import local_pool
from pipeline.clusters.spec import BatchSpec, ClusterSpec, SchedulerSpec
from pipeline.config.model import Config
from pipeline.engine.pool import Pool, PoolFactory
from pipeline.util.errors import InputError

if TYPE_CHECKING:
    from distributed import Client


__all__ = ["Client", "check_workers", "choose_pool"]


def choose_pool(
    config: Config, cluster: ClusterSpec | Client | None, workers: int | None
) -> PoolFactory:
    if workers is not None and cluster is not None:
        raise InputError("`workers` is for this machine alone. A cluster has its own size.")
    check_workers(workers)
    if cluster is not None and not isinstance(cluster, ClusterSpec):
        _check_client(cluster)
    if cluster is None:
        return lambda: local_pool(config, workers)
    return lambda: _cluster_pool(config, cluster)


def check_workers(workers: object) -> None:
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise InputError(f"`workers` must be a whole number, 1 or more, not {workers!r}.")


@contextlib.contextmanager
def _cluster_pool(config: Config, cluster: ClusterSpec | Client) -> Iterator[Pool]:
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


def _check_client(client: object) -> None:
    from distributed import Client

    if not isinstance(client, Client):
        raise InputError(f"`client` must be a dask.distributed.Client, not {client!r}.")
    if client.asynchronous or client.status != "running":
        raise InputError("`client` must be open, and not asynchronous.")
