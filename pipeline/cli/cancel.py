"""`pipeline cancel`."""

from pipeline.cli.options import RunArgument, StoreOption
from pipeline.cli.output import note


def cancel(run: RunArgument, store: StoreOption = None) -> None:
    """Stop a run, from any machine that sees the store. Its finished work is kept.

    Examples:

        pipeline cancel high-low
    """
    from pipeline.engine.watching import as_its_queue_sees_it, cancel_run
    from pipeline.store.reading import last_started

    opened, started = last_started(run, store)
    status = cancel_run(opened, as_its_queue_sees_it(started))
    if status.state == "cancelled":
        note(f"{status.label} is cancelled. Its work is kept: the same command resumes it.")
    elif status.is_live:
        note(f"{status.label} has been asked to stop, and will when it next sees the store.")
    else:
        note(f"{status.label} is {status.state}, so there is nothing to stop.")
