"""`pipeline verify`."""

from fractions import Fraction
from typing import Annotated

import typer

from pipeline.cli.options import ClusterOption, RunArgument, StoreOption, TrustOption, WorkersOption
from pipeline.cli.output import note
from pipeline.errors import InputError, StoreError
from pipeline.text import counted, printable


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
    from pipeline.engine.clusters.choice import choose_pool
    from pipeline.engine.clusters.spec import read_cluster
    from pipeline.engine.restoring import restore_config
    from pipeline.engine.verifying import check_claims, claims_of, sampled
    from pipeline.store.reading import fetch_finished, journal_beside

    spec = None if cluster is None else read_cluster(cluster)
    fetched = fetch_finished(run, store, note)
    with showing_progress() as observer:
        config = restore_config(fetched.attributes, trust_plugins=trust_plugins)
        claims = every = claims_of(config, fetched)
        if size is not None:
            claims = sampled(every, size, journal_beside(run, store, observer.warn))
        pool = choose_pool(config, observer, spec, workers)
        verdict = check_claims(config, claims, pool, observer)
    for cell in verdict.differing:
        print(printable(f"differs: {cell}"))
    checked = f"{len(claims):,} of {counted(len(every), 'cell')}, {verdict.trials:,} trials"
    if verdict.differing:
        damage = f" {fetched.damage()}" if fetched.damaged else ""
        raise StoreError(
            f"The counts of {counted(len(verdict.differing), 'cell')} differ, first "
            f"{verdict.differing[0]} (checked: {checked}).{damage}"
        )
    fetched.sound()
    print(f"Verified {checked}: every count is the same.")


def _sample_size(text: str) -> int | Fraction:
    """A number of cells, or a fraction of the trials."""
    from pipeline.config.numbers import parse_exact

    try:
        size = parse_exact(text)
    except ValueError:
        size = Fraction(0)
    if 0 < size < 1 or (size == 1 and "%" in text):
        return size
    if size >= 1 and size.denominator == 1 and "%" not in text:
        return int(size)
    raise InputError(f"--sample takes a number of cells, or a share such as 5%, not {text!r}.")
