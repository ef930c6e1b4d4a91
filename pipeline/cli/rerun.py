"""`pipeline rerun`."""

from typing import Annotated

import typer

from pipeline.cli.loading import plugins_kept_off_stdout
from pipeline.cli.options import (
    ClusterOption,
    Format,
    FormatOption,
    RunArgument,
    StoreOption,
    TrustOption,
    WorkersOption,
)
from pipeline.cli.output import note
from pipeline.cli.run import print_run, run_with_progress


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
    from pipeline.engine.restoring import restore_config
    from pipeline.store.reading import fetch_finished

    provenance = fetch_finished(run, store, note).attributes
    with plugins_kept_off_stdout():
        config = restore_config(provenance, trust_plugins=trust_plugins)
    print_run(run_with_progress(config, to, workers, cluster), format)
