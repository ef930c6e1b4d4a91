"""`pipeline plan`."""

from pipeline.cli.inputs import read_config
from pipeline.cli.options import (
    ConfigArgument,
    Format,
    FormatOption,
    SetOption,
    StoreOption,
    WorkersOption,
)
from pipeline.cli.output import note, print_records
from pipeline.reports.quantities import duration
from pipeline.util.text import counted

_COLUMNS = ("experiment", "cells", "trials_stored", "trials_to_do", "seconds")


def plan(
    config: ConfigArgument,
    store: StoreOption = None,
    workers: WorkersOption = None,
    overrides: SetOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Check a config, and say what a run would have to simulate and for how long.

    The time is scaled up from a few cells played here. Give --workers 1000 to price a cluster.

    Examples:

        pipeline plan configs/high-low.yaml
        pipeline plan sweep.yaml --set trials=1e12 --workers 1000
    """

    loaded = read_config(config, overrides)

    from pipeline.cli.progress import showing_progress
    from pipeline.clusters.local_pool import announcing_compiles, usable_cores
    from pipeline.runs.plan import plan_config
    from pipeline.store.store import Store

    with showing_progress(), announcing_compiles():
        plans = plan_config(loaded, Store(store))
    cores = workers or usable_cores()
    print_records([each.record(cores) for each in plans], format, _COLUMNS)
    time = (
        f"{duration(sum(each.cpu_seconds for each in plans) / cores)} on {counted(cores, 'core')}"
    )
    if any(
        own.search and each.at_most for own, each in zip(loaded.experiments, plans, strict=True)
    ):
        note(
            f"At most {time}. That is a bound, as is the number of cells: it holds even if a "
            "search decides no cell early. Far from the threshold, a cell needs few trials."
        )
    elif any(each.at_most for each in plans):
        note(f"At most {time}: that is if no cell meets its precision target before its max.")
    elif any(each.trials_to_do for each in plans):
        note(f"About {time}.")
    else:
        note("Nothing needs simulating.")
