"""`pipeline status` and `pipeline cancel`."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.api import running
from pipeline.cli.log import working
from pipeline.cli.options import Format, FormatOption, RunArgument, StoreOption
from pipeline.cli.output import note, print_records
from pipeline.reports.quantities import duration, progress_line
from pipeline.util.text import printable

if TYPE_CHECKING:
    from pipeline.store.status import Status

_COLUMNS = (
    *("name", "id", "state", "progress", "trials"),
    *("trials_per_second", "seconds_left", "workers", "date"),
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
    from pipeline.runs.listing import run_record

    with working("Stopped watching. The run is not affected."):
        opened, runs = running.read_statuses(run, store, watch=watch, progress=True)
    if format == Format.TABLE:
        for each in runs:
            print(printable("\n  ".join(_status_lines(each))))
    else:
        print_records([run_record(opened, each) for each in runs], format, _COLUMNS)
    if not runs:
        note(f"There are no runs in {opened.url}.")
    if watch and any(each.state != "finished" for each in runs):
        raise typer.Exit(1)


def _status_lines(run: Status) -> list[str]:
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
        jobs = "".join(
            map(str.format, (" as job {}", ", with job {} to take over"), run.submission.jobs)
        )
        lines.append(f"Submitted to {run.submission.cluster}{jobs}.")
    if run.is_live:
        if counts := Counter(progress.jobs.values()):
            states = ", ".join(f"{count:,} {state}" for state, count in counts.items())
            lines.append(f"Jobs of workers: {states}.")
        lines += [f"Held up: {text}" for text in progress.waiting]
    lines += [f"Failure: {failure}" for failure in run.failures]
    if not run.is_live:
        lines.append("Finished work is kept: the command that started it resumes it.")
    return lines


def cancel(run: RunArgument, store: StoreOption = None) -> None:
    """Stop a run, from any machine that sees the store. Its finished work is kept.

    Examples:

        pipeline cancel high-low
    """
    running.cancel(run, store)
