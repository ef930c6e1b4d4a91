"""`pipeline submit`."""

from typing import Annotated

import typer

from pipeline.api import running
from pipeline.cli.log import working
from pipeline.cli.options import ConfigArgument, SetOption, StoreOption


def submit(
    config: ConfigArgument,
    cluster: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS_OR_FILE", help="A dask scheduler, or a YAML file for a cluster."
        ),
    ],
    store: StoreOption = None,
    overrides: SetOption = None,
) -> None:
    """Start a run on a cluster, print its NAME@ID, and leave it to go on alone.

    The cluster must be able to write to the store. If the run stops, submitting it again resumes.

    Examples:

        pipeline submit sweep.yaml --cluster slurm.yaml --store /shared/results
        pipeline submit sweep.yaml --cluster tcp://scheduler:8786 --store s3://bucket/results
    """
    with working():
        label = running.submit(config, store, cluster=cluster, overrides=overrides)
    print(label)
