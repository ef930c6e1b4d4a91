"""Prints the package's log on stderr while a command runs."""

import contextlib
import logging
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
