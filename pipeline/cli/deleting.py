"""`pipeline rm` and `pipeline gc`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import typer

from pipeline.api.maintenance import run_deletions
from pipeline.cli.options import DryRunOption, RunArgument, StoreOption, YesOption
from pipeline.cli.output import note
from pipeline.reports.quantities import short_count
from pipeline.util.text import printable

if TYPE_CHECKING:
    from pipeline.store.cleanup import Deletion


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
    _delete(run_deletions(run, store), yes=yes, dry_run=dry_run)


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
    """Say what will go, ask if someone is there, and delete it."""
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
