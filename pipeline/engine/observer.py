"""How the engine tells whoever started it what is going on."""

import logging

from pipeline.store.status import Progress

_LOG = logging.getLogger("pipeline")


class Observer:
    """Sends news to the `pipeline` logger. Its methods may be called from any thread."""

    def note(self, text: str) -> None:
        _LOG.info("%s", text)

    def warn(self, text: str) -> None:
        _LOG.warning("%s", text)

    def progress(self, progress: Progress) -> None:
        """Called a few times a second while trials are being played."""
