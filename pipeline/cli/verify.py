"""`pipeline verify`."""

from typing import Annotated

import typer

from pipeline.api import maintenance
from pipeline.cli.log import working
from pipeline.cli.options import ClusterOption, RunArgument, StoreOption, TrustOption, WorkersOption
from pipeline.util.text import printable


def verify(
    run: RunArgument,
    sample: Annotated[
        str | None,
        typer.Option(
            metavar="N_OR_SHARE", help="Check only N random cells, or a share of the trials: 5%."
        ),
    ] = None,
    trust_plugins: TrustOption = False,
    store: StoreOption = None,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Simulate a stored run again, and fail, naming the cells, if any count differs.

    Examples:

        pipeline verify high-low
        pipeline verify big-sweep --sample 1% --cluster tcp://scheduler:8786
    """
    from pipeline.runs.verify import CountsDifferError

    try:
        with working():
            checked = maintenance.verify(
                run,
                store,
                sample=sample,
                trust_plugins=trust_plugins,
                cluster=cluster,
                workers=workers,
                progress=True,
            )
    except CountsDifferError as error:
        for cell in error.cells:
            print(printable(f"differs: {cell}"))
        raise
    print(f"Verified {checked}: every count is the same.")
