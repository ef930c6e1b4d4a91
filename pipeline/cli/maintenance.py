"""The commands that look after a store: `verify`, `rerun`, `rm` and `gc`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.api import maintenance
from pipeline.cli.log import working
from pipeline.cli.options import (
    ClusterOption,
    DryRunOption,
    Format,
    FormatOption,
    RunArgument,
    StoreOption,
    TrustOption,
    WorkersOption,
    YesOption,
)
from pipeline.cli.output import note
from pipeline.cli.running import STOPPED, print_run
from pipeline.reports.quantities import short_count
from pipeline.util.text import printable

if TYPE_CHECKING:
    from pipeline.store.cleanup import Deletion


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
    with working(STOPPED):
        tree = maintenance.rerun(
            run,
            store,
            to=to,
            trust_plugins=trust_plugins,
            cluster=cluster,
            workers=workers,
            progress=True,
        )
    print_run(tree, format)


def rm(
    run: RunArgument,
    yes: YesOption = False,
    dry_run: DryRunOption = False,
    store: StoreOption = None,
) -> None:
    """Delete one run. Its counts stay in the journal, for later runs, until `gc`.

    Examples:

        pipeline rm high-low --dry-run
        pipeline rm high-low@3fa9 --yes && pipeline gc --yes
    """
    _delete(maintenance.run_deletions(run, store), yes=yes, dry_run=dry_run)


def gc(yes: YesOption = False, dry_run: DryRunOption = False, store: StoreOption = None) -> None:
    """Delete what no run in the store needs: counts of removed runs, and half-written files.

    It is safe beside live runs. An unfinished run keeps its work until it is removed with `rm`.

    Examples:

        pipeline gc --dry-run
        pipeline gc --yes --store s3://bucket/results
    """
    from pipeline.runs.status import clear_leftovers, may_go_on
    from pipeline.store.cleanup import garbage
    from pipeline.store.store import Store

    _delete(garbage(Store(store), may_go_on, clear_leftovers), yes=yes, dry_run=dry_run)


def _delete(deletions: list[Deletion], *, yes: bool, dry_run: bool) -> None:
    """List the deletions, ask first if stdin is a terminal, and carry them out."""
    if not deletions:
        note("There is nothing to delete.")
        return
    for deletion in deletions:
        verb = "Would delete" if dry_run else "Will delete"
        print(printable(f"{verb} {deletion.what} ({short_count(deletion.size)}B)"), flush=True)
    if dry_run:
        return
    if not yes and sys.stdin.isatty():
        typer.confirm("Go ahead?", abort=True, err=True)
    for deletion in deletions:
        deletion.carry_out()
    note(f"Freed {short_count(sum(deletion.size for deletion in deletions))}B.")
