"""How a command hears from the packages below it."""

import contextlib
from collections.abc import Iterator

from pipeline.cli.inputs import plugins_kept_off_stdout
from pipeline.cli.output import note
from pipeline.engine.observer import Observer


class Stderr(Observer):
    def note(self, text: str) -> None:
        # A closed or full log is no reason to stop a run.
        with contextlib.suppress(OSError):
            note(text)

    def warn(self, text: str) -> None:
        self.note(f"warning: {text}")


@contextlib.contextmanager
def showing_progress(if_interrupted: str = "Stopped.") -> Iterator[Observer]:
    from pipeline.reports.progress import with_progress

    try:
        with plugins_kept_off_stdout(), with_progress(Stderr(), in_logs=True) as observer:
            yield observer
    except KeyboardInterrupt:
        note(if_interrupted)
        raise
