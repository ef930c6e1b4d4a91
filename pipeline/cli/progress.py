"""Showing a run's progress: a bar at a terminal, and plain lines in a log."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator

import rich.progress
from rich.console import Console

from pipeline.cli.amounts import progress_line
from pipeline.cli.loading import plugins_kept_off_stdout
from pipeline.cli.output import note
from pipeline.engine.observer import Observer
from pipeline.store.status import Progress

_SECONDS_BEFORE_A_BAR = 0.5
_SECONDS_BEFORE_A_LINE = 2.0
_MOST_SECONDS_BETWEEN_LINES = 300


@contextlib.contextmanager
def showing_progress(if_interrupted: str = "Stopped.") -> Iterator[Observer]:
    console = Console(stderr=True)
    observer = _Bar(console) if sys.stderr.isatty() and console.is_interactive else _Lines()
    try:
        with plugins_kept_off_stdout(), contextlib.closing(observer):
            yield observer
    except KeyboardInterrupt:
        note(if_interrupted)
        raise


class _Lines(Observer):
    """Ever less often, so that the log of a long run stays short."""

    def __init__(self) -> None:
        self._pause = _SECONDS_BEFORE_A_LINE
        self._last_line = time.monotonic()

    def note(self, text: str) -> None:
        # A closed or full log is no reason to stop a run.
        with contextlib.suppress(OSError):
            note(text)

    def warn(self, text: str) -> None:
        self.note(f"warning: {text}")

    def progress(self, progress: Progress) -> None:
        if time.monotonic() - self._last_line > self._pause:
            self.note(progress_line(progress))
            self._last_line = time.monotonic()
            self._pause = min(2 * self._pause, _MOST_SECONDS_BETWEEN_LINES)

    def close(self) -> None:
        pass


class _Bar(_Lines):
    def __init__(self, console: Console) -> None:
        self._began = time.monotonic()
        self._bar = rich.progress.Progress(
            rich.progress.BarColumn(bar_width=None),
            rich.progress.TextColumn("{task.description}"),
            console=console,
            transient=True,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("")

    def progress(self, progress: Progress) -> None:
        self._bar.update(
            self._task,
            completed=progress.trials,
            total=progress.trials_wanted,
            description=progress_line(progress),
        )
        if time.monotonic() - self._began > _SECONDS_BEFORE_A_BAR:
            self._bar.start()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
