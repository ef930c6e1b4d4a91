"""`pipeline submit`."""

import shlex
from typing import Annotated

import typer

from pipeline.cli.inputs import read_config
from pipeline.cli.options import ConfigArgument, SetOption, StoreOption
from pipeline.cli.output import note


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
    from pipeline.clusters.spec import read_cluster

    loaded, spec = read_config(config, overrides), read_cluster(cluster)

    from pipeline.cli.progress import showing_progress
    from pipeline.runs.submit import submit_config
    from pipeline.store.store import Store

    with showing_progress():
        opened = Store(store, patient=True)
        status = submit_config(loaded, opened, spec)
    print(status.label)
    where = shlex.join([status.label, "--store", opened.url])
    if status.state == "finished":
        note(f"It is finished. Read it with: pipeline query {where}")
    else:
        note(f"It is {status.state}. Follow it with: pipeline status {where} --watch")
