"""Showing a run's progress: a bar at a terminal, one line in a notebook, plain lines in a log."""

import contextlib
import sys
import time
from collections.abc import Iterator

import rich.progress
from rich.console import Console

from pipeline.reports.quantities import progress_line
from pipeline.simulation.compiler import is_compiling_off
from pipeline.store.status import Progress, ProgressCallback

_SECONDS_BEFORE_A_BAR = 0.5
_SECONDS_BEFORE_A_LINE = 2.0
_MOST_SECONDS_BETWEEN_LINES = 300


@contextlib.contextmanager
def progress_display(*, in_logs: bool) -> Iterator[ProgressCallback | None]:
    """Yield a callback that shows progress, or None if there is nowhere to show it."""
    console = Console(stderr=True)
    shown: _Lines
    if _is_in_notebook():
        shown = _NotebookLine()
    # A bar would draw over a debugger's prompt.
    elif sys.stderr.isatty() and console.is_interactive and not is_compiling_off():
        shown = _Bar(console)
    elif in_logs:
        shown = _Lines()
    else:
        yield None
        return
    with contextlib.closing(shown):
        yield shown.progress


def _is_in_notebook() -> bool:
    """A kernel must be running: many libraries import ipykernel in plain scripts too."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _Lines:
    """Ever less often, so that the log of a long run stays short."""

    def __init__(self) -> None:
        self._pause = _SECONDS_BEFORE_A_LINE
        self._last_line = time.monotonic()

    def progress(self, progress: Progress) -> None:
        if time.monotonic() - self._last_line > self._pause:
            # A closed or full log is no reason to stop a run.
            with contextlib.suppress(OSError):
                print(progress_line(progress), file=sys.stderr)
            self._last_line = time.monotonic()
            self._pause = min(2 * self._pause, _MOST_SECONDS_BETWEEN_LINES)

    def close(self) -> None:
        pass


class _NotebookLine(_Lines):
    """Written over and over in one place, which needs no widget."""

    _width = 0
    _latest: Progress | None = None

    def progress(self, progress: Progress) -> None:
        self._latest = progress
        if time.monotonic() - self._last_line > _SECONDS_BEFORE_A_BAR:
            self._write(progress, "")

    def close(self) -> None:
        if self._width and self._latest:
            self._write(self._latest.model_copy(update={"seconds_left": None}), "\n")

    def _write(self, progress: Progress, end: str) -> None:
        line = progress_line(progress).ljust(self._width)
        print(f"\r{line}", end=end, flush=True)
        self._width, self._last_line = len(line), time.monotonic()


class _Bar(_Lines):
    def __init__(self, console: Console) -> None:
        super().__init__()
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
        if time.monotonic() - self._last_line > _SECONDS_BEFORE_A_BAR:
            self._bar.start()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
