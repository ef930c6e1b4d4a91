"""How a command shows progress."""

import contextlib
from collections.abc import Iterator

from pipeline.cli.inputs import plugins_kept_off_stdout
from pipeline.cli.output import note
from pipeline.store.status import ProgressCallback


@contextlib.contextmanager
def showing_progress(if_interrupted: str = "Stopped.") -> Iterator[ProgressCallback | None]:
    from pipeline.reports.progress import progress_display

    try:
        with plugins_kept_off_stdout(), progress_display(in_logs=True) as on_progress:
            yield on_progress
    except KeyboardInterrupt:
        note(if_interrupted)
        raise
