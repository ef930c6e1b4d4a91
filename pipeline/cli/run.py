"""`pipeline run` and `pipeline rerun`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.inputs import open_with_notes, plugins_kept_off_stdout, read_config
from pipeline.cli.options import (
    ClusterOption,
    ConfigArgument,
    Format,
    FormatOption,
    RunArgument,
    SetOption,
    StoreOption,
    TrustOption,
    WorkersOption,
)
from pipeline.cli.output import note, print_results
from pipeline.reports.quantities import duration
from pipeline.util.memory import return_freed_memory

if TYPE_CHECKING:
    from pipeline.config.model import Config
    from pipeline.runs.run import Finished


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

    print_run(run_with_progress(read_config(config, overrides), store, workers, cluster), format)


def run_with_progress(
    config: Config, store: str | None, workers: int | None, cluster: str | None
) -> Finished:
    from pipeline.clusters.spec import read_cluster

    spec = None if cluster is None else read_cluster(cluster)

    from pipeline.cli.progress import showing_progress
    from pipeline.clusters.choice import choose_pool
    from pipeline.runs.run import run_config
    from pipeline.store.store import Store

    with showing_progress(
        "Stopped. Finished work is kept: the same command resumes."
    ) as on_progress:
        start_pool = choose_pool(config, spec, workers)
        return run_config(config, Store(store, patient=True), start_pool, on_progress)


def print_run(finished: Finished, format: Format) -> None:
    return_freed_memory()
    tree = open_with_notes(finished.status.label, finished.store.url)
    print_results(tree, format)
    work = "nothing needed simulating"
    if finished.trials_played:
        work = f"simulated {finished.trials_played:,} trials in {duration(finished.seconds)}"
    note(f"\nRun {finished.status.label}: {work}. Open it with")
    note(f'  xarray.open_datatree({tree.encoding["source"]!r}, engine="zarr")')


def rerun(
    run: RunArgument,
    to: Annotated[str, typer.Option(metavar="STORE", help="The store to publish to.")],
    trust_plugins: TrustOption = False,
    store: StoreOption = None,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Reproduce a run in another store, from nothing but its dataset.

    Examples:

        pipeline rerun high-low --to ./check
        pipeline rerun poker --store s3://bucket/results --to ./check --trust-plugins
    """
    from pipeline.runs.open import fetch_finished
    from pipeline.runs.stored_config import restore_config

    provenance = fetch_finished(run, store).attributes
    with plugins_kept_off_stdout():
        config = restore_config(provenance, trust_plugins=trust_plugins)
    print_run(run_with_progress(config, to, workers, cluster), format)
