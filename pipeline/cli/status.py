"""`pipeline status`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.amounts import duration, progress_line
from pipeline.cli.options import Format, FormatOption, StoreOption
from pipeline.cli.output import note, print_records
from pipeline.text import printable

if TYPE_CHECKING:
    from pipeline.store.status import Status
    from pipeline.store.store import Store

_COLUMNS = (
    "name",
    "id",
    "state",
    "progress",
    "trials",
    "trials_per_second",
    "seconds_left",
    "workers",
    "date",
)


def status(
    run: Annotated[
        str | None,
        typer.Argument(metavar="[RUN]", help="Default: all unfinished runs, else the newest run."),
    ] = None,
    watch: Annotated[
        bool,
        typer.Option("--watch", help="Follow it to its end, and exit with 1 unless it finishes."),
    ] = False,
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show a run's progress, rate, time left and failures, from any machine that sees the store.

    Examples:

        pipeline status
        pipeline status high-low --watch && pipeline query high-low
    """
    from pipeline.cli.run_records import run_record
    from pipeline.engine.watching import as_its_queue_sees_it
    from pipeline.store.reading import last_started
    from pipeline.store.store import Store

    if run is None:
        opened = Store(store)
        every = opened.runs()
        runs = [each for each in every if each.state != "finished"] or every[-1:]
    else:
        opened, chosen = last_started(run, store)
        runs = [chosen]
    runs = list(map(as_its_queue_sees_it, runs))
    if watch:
        runs = [_watched(opened, each) for each in [each for each in runs if each.is_live] or runs]
    if format == Format.TABLE:
        for each in runs:
            print(printable("\n  ".join(_story(each))))
    else:
        print_records([run_record(opened, each) for each in runs], format, _COLUMNS)
    if not runs:
        note(f"There are no runs in {opened.url}.")
    if watch and any(each.state != "finished" for each in runs):
        raise typer.Exit(1)


def _watched(store: Store, run: Status) -> Status:
    from pipeline.cli.progress import showing_progress
    from pipeline.engine.watching import follow

    with showing_progress("Stopped watching. The run is not affected.") as observer:
        return follow(store, run, observer)


def _story(run: Status) -> list[str]:
    from pipeline.store.status import iso_time

    progress = run.progress
    if run.state != "running":
        progress = progress.model_copy(update={"seconds_left": None})
    lines = [f"{run.label}: {run.state}"]
    if progress.trials_wanted:
        lines.append(progress_line(progress))
    if run.state == "finished":
        return [*lines, f"Finished or last reused at {iso_time(run.updated)}."]
    if run.process:
        silence = duration(max(time.time() - run.updated, 0))
        lines.append(f"Last heard from {silence} ago, on {run.process.host}.")
    if run.submission:
        jobs = f" as job {run.submission.jobs[0]}" if run.submission.jobs else ""
        lines.append(f"Submitted to {run.submission.cluster}{jobs}.")
    lines += [f"Failure: {failure}" for failure in run.failures]
    if not run.is_live:
        lines.append("Finished work is kept: the command that started it resumes it.")
    return lines
