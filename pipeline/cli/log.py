"""What goes to stderr while a command works: the package's log, and what plug-ins print."""

import contextlib
import logging
import sys
from collections.abc import Iterator

from pipeline.cli.output import note


class _StderrHandler(logging.Handler):
    """Prints a record as `LABEL: message`. Only warnings have a label, unless `extra` gives one."""

    def emit(self, record: logging.LogRecord) -> None:
        label = getattr(record, "label", "warning" if record.levelno >= logging.WARNING else None)
        # A closed or full stderr is no reason to stop a run.
        with contextlib.suppress(OSError):
            note(f"{label}: {record.getMessage()}" if label else record.getMessage())


@contextlib.contextmanager
def logging_to_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("pipeline"), _StderrHandler()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # A plug-in that configures logging must not double every line.
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


@contextlib.contextmanager
def working(if_interrupted: str = "Stopped.") -> Iterator[None]:
    """Keep what plug-ins print out of the results, and answer Ctrl-C with a note."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt:
        note(if_interrupted)
        raise
