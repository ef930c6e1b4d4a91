"""What `rm` and `gc` share: say what will go, ask if someone is there, and delete it."""

import sys

import typer

from pipeline.cli.amounts import short_count
from pipeline.cli.output import note
from pipeline.store.cleanup import Deletion
from pipeline.text import printable


def delete(deletions: list[Deletion], *, yes: bool, dry_run: bool) -> None:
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
