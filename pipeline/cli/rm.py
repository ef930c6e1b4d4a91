"""`pipeline rm`."""

from pipeline.cli.options import DryRunOption, RunArgument, StoreOption, YesOption
from pipeline.errors import InputError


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
    from pipeline.cli.deleting import delete
    from pipeline.engine.watching import as_its_queue_sees_it
    from pipeline.store.cleanup import removal
    from pipeline.store.reading import locate

    opened, name = locate(run, store)
    first, *others = runs = opened.find(name)
    if others:
        labels = ", ".join(f"{each.label} ({each.state})" for each in runs)
        raise InputError(f"{name!r} could be any of {labels}. Say which to delete.")
    delete([removal(opened, as_its_queue_sees_it(first))], yes=yes, dry_run=dry_run)
