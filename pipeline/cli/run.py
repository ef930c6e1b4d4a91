"""`pipeline run`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from pipeline.cli.amounts import duration
from pipeline.cli.loading import read_config
from pipeline.cli.opening import open_with_notes
from pipeline.cli.options import (
    ClusterOption,
    ConfigArgument,
    Format,
    FormatOption,
    SetOption,
    StoreOption,
    WorkersOption,
)
from pipeline.cli.output import note, print_results

if TYPE_CHECKING:
    from pipeline.config.model import Config


def run(
    config: ConfigArgument,
    store: StoreOption = None,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
    overrides: SetOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Simulate what the store lacks, publish the run, and print its rows.

    If it is stopped in any way, the same command resumes it.

    Examples:

        pipeline run configs/high-low.yaml
        pipeline run sweep.yaml --set trials=1e9 --store s3://bucket/results
        pipeline run sweep.yaml --cluster tcp://scheduler:8786 --format json
    """

    run_and_print(read_config(config, overrides), store, workers, cluster, format)


def run_and_print(
    config: Config, store: str | None, workers: int | None, cluster: str | None, format: Format
) -> None:
    from pipeline.engine.clusters.spec import read_cluster

    spec = None if cluster is None else read_cluster(cluster)

    from pipeline.cli.progress import showing_progress
    from pipeline.engine.clusters.choice import choose_pool
    from pipeline.engine.runs import run_config
    from pipeline.store.store import Store

    began, opened = time.monotonic(), Store(store)
    with showing_progress("Stopped. Finished work is kept: the same command resumes.") as observer:
        finished = run_config(
            config, opened, choose_pool(config, observer, spec, workers), observer
        )
    seconds = time.monotonic() - began
    tree = open_with_notes(finished.status.label, opened.url)
    print_results(tree, format)
    if finished.trials_played:
        work = f"simulated {finished.trials_played:,} trials in {duration(seconds)}"
    else:
        work = "nothing needed simulating"
    note(f"\nRun {finished.status.label}: {work}. Open it with")
    note(f'  xarray.open_datatree({tree.encoding["source"]!r}, engine="zarr")')
