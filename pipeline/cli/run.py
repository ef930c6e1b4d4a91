"""`pipeline run` and `pipeline rerun`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.api import maintenance, running
from pipeline.cli.log import working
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

if TYPE_CHECKING:
    from xarray import DataTree

_STOPPED = "Stopped. Finished work is kept: the same command resumes."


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
    with working(_STOPPED):
        tree = running.run(
            config, store, cluster=cluster, workers=workers, overrides=overrides, progress=True
        )
    _print_run(tree, format)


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
    with working(_STOPPED):
        tree = maintenance.rerun(
            run,
            store,
            to=to,
            trust_plugins=trust_plugins,
            cluster=cluster,
            workers=workers,
            progress=True,
        )
    _print_run(tree, format)


def _print_run(tree: DataTree, format: Format) -> None:
    print_results(tree, format)
    work = "nothing needed simulating"
    if trials := tree.encoding["trials_simulated"]:
        work = f"simulated {trials:,} trials in {duration(tree.encoding['seconds'])}"
    note(f"\nRun {tree.attrs['name']}@{tree.attrs['id']}: {work}. Open it with")
    note(f'  xarray.open_datatree({tree.encoding["source"]!r}, engine="zarr")')
