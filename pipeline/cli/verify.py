"""`pipeline verify`."""

from fractions import Fraction
from functools import partial
from typing import Annotated

import typer

from pipeline.cli.options import ClusterOption, RunArgument, StoreOption, TrustOption, WorkersOption
from pipeline.util.errors import InputError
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
    size = None if sample is None else _sample_size(sample)

    from pipeline.cli.progress import showing_progress
    from pipeline.clusters.choice import choose_pool
    from pipeline.clusters.spec import read_cluster
    from pipeline.runs.verify import verify_run

    spec = None if cluster is None else read_cluster(cluster)
    with showing_progress() as on_progress:
        pool = partial(choose_pool, cluster=spec, workers=workers)
        verdict = verify_run(
            run, store, pool, on_progress, sample=size, trust_plugins=trust_plugins
        )
    for cell in verdict.differing:
        print(printable(f"differs: {cell}"))
    verdict.require_sound()
    print(f"Verified {verdict.checked}: every count is the same.")


def _sample_size(text: str) -> int | Fraction:
    """A number of cells, or a fraction of the trials."""
    from pipeline.util.numbers import parse_exact

    try:
        size = parse_exact(text)
    except ValueError:
        size = Fraction(0)
    if 0 < size < 1 or (size == 1 and "%" in text):
        return size
    if size >= 1 and size.denominator == 1 and "%" not in text:
        return int(size)
    raise InputError(f"--sample takes a number of cells, or a share such as 5%, not {text!r}.")
