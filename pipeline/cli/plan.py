"""`pipeline plan`."""

from pipeline.api.running import make_plan
from pipeline.cli.log import working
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

    The time is scaled up from a few cells played here. For a cluster, give --workers 1000.

    Examples:

        pipeline plan configs/high-low.yaml
        pipeline plan sweep.yaml --set trials=1e12 --workers 1000
    """
    with working():
        planned = make_plan(config, store, workers, overrides)
    print_records(planned.records(), format, _COLUMNS)
    time = f"{duration(planned.seconds)} on {counted(planned.cores, 'core')}"
    if any(each.at_most and each.is_search for each in planned.experiments):
        note(
            f"At most {time}. That is a bound, as is the number of cells: it holds even if a "
            "search decides no cell early. Far from the threshold, a cell needs few trials."
        )
    elif any(each.at_most for each in planned.experiments):
        note(f"At most {time}: that is if no cell meets its precision target before its max.")
    elif any(each.trials_to_do for each in planned.experiments):
        note(f"About {time}.")
    else:
        note("Nothing needs simulating.")
