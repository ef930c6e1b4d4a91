"""`pipeline gc`."""

from pipeline.cli.options import DryRunOption, StoreOption, YesOption
from pipeline.cli.output import note


def gc(yes: YesOption = False, dry_run: DryRunOption = False, store: StoreOption = None) -> None:
    """Delete what no run in the store needs: counts of removed runs, and half-written files.

    It is safe beside live runs. An unfinished run keeps its work until it is removed with `rm`.

    Examples:

        pipeline gc --dry-run
        pipeline gc --yes --store s3://bucket/results
    """
    from pipeline.cli.deleting import delete
    from pipeline.store.cleanup import garbage
    from pipeline.store.store import Store

    delete(garbage(Store(store), note), yes=yes, dry_run=dry_run)
