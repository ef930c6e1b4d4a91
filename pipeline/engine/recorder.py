"""Writes a run's finished work and its heartbeat to the store, from a thread of its own."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from types import TracebackType
from typing import Self, TypeVar

from pipeline.engine.driver import Keeper
from pipeline.engine.observer import Observer
from pipeline.errors import InputError, PipelineError
from pipeline.store.files import UnavailableError
from pipeline.store.journal import Journal
from pipeline.store.status import Process, Progress, State, Status
from pipeline.store.store import Store, paths_of

PATIENCE_VARIABLE = "PIPELINE_STORE_PATIENCE"

_SECONDS_BETWEEN_WRITES = 2.5
_SECONDS_FOR_LAST_WRITE = 8
_WRITES_BETWEEN_COMPACTIONS = 16
_BYTES_BETWEEN_COMPACTIONS = 2 << 20

_Result = TypeVar("_Result")


class CancelledError(PipelineError):
    """`pipeline cancel` asked for the run to stop."""


class TakenOverError(PipelineError):
    """Another process drives this submitted run now."""


class HandOverError(PipelineError):
    """The worker that drives this submitted run is closing, so another has to go on with it."""


class Recorder(Keeper):
    """On leaving the context, what is still unwritten is written, with the state it ended in."""

    def __init__(self, store: Store, status: Status, journal: Journal, observer: Observer) -> None:
        self._store = store
        self._status = status
        self._journal = journal
        self._observer = observer
        self._patience = _patience()
        self._unwritten: list[tuple[str, bytes]] = []
        self._writing = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, name="recorder", daemon=True)
        self._last_success = time.monotonic()
        self._reason_to_stop: Exception | None = None
        self._writes = self._bytes = 0

    def __enter__(self) -> Self:
        self._status.state, self._status.process = "running", Process.current()
        self._status.updated = time.time()
        self._store.write_status(self._status)
        self._thread.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._status.state = _final_state(error)
        if self._status.state == "failed" and not self._status.failures:
            self._status.failures = [str(error) or repr(error)]
        self._status.progress.seconds_left = None
        self._closing.set()
        # A store that hangs must not hold up Ctrl-C.
        self._thread.join(_SECONDS_FOR_LAST_WRITE if error else None)

    def keep(self, key: str, record: bytes) -> None:
        self._unwritten.append((key, record))

    def update(self, progress: Progress, failures: list[str]) -> None:
        self._status.progress, self._status.failures = progress, failures
        if self._reason_to_stop:
            raise self._reason_to_stop

    def is_keeping_up(self) -> bool:
        return time.monotonic() - self._last_success < 2 * _SECONDS_BETWEEN_WRITES

    def flush(self) -> None:
        """Return once all work so far is safely in the journal, and the journal is compact."""
        self.patiently(lambda: self._write(compact=True))
        self.patiently(self._write_status)

    def patiently(self, action: Callable[[], _Result]) -> _Result:
        """Do `action`, waiting out a store that is away for a while."""
        began, warned = time.monotonic(), False
        while True:
            try:
                return action()
            except UnavailableError as error:
                if time.monotonic() - began >= self._patience or self._closing.is_set():
                    raise
                if not warned:
                    self._observer.warn(
                        f"The store is away: {error}. Trying for up to {self._patience:g} s."
                    )
                    warned = True
                self._closing.wait(1)

    def _keep_writing(self) -> None:
        while not self._closing.wait(_SECONDS_BETWEEN_WRITES):
            try:
                self.patiently(self._beat)
            except Exception as error:
                self._reason_to_stop = error
        # The error that ended the run is the one to report; a later run redoes what this loses.
        with contextlib.suppress(PipelineError):
            self._write()
            self._write_status()

    def _beat(self) -> None:
        self._write()
        self._write_status()
        self._last_success = time.monotonic()
        if self._store.files.exists(paths_of(self._status).file("cancel")):
            raise CancelledError(f"{self._status.label} was cancelled.")

    def _write(self, *, compact: bool = False) -> None:
        with self._writing:
            if count := len(self._unwritten):
                records: dict[str, bytes] = {}
                for key, record in self._unwritten[:count]:
                    records[key] = records.get(key, b"") + record
                self._journal.append(records)
                del self._unwritten[:count]
                self._writes += 1
                self._bytes += sum(map(len, records.values()))
            if (
                (compact and self._writes)
                or self._writes >= _WRITES_BETWEEN_COMPACTIONS
                or self._bytes >= _BYTES_BETWEEN_COMPACTIONS
            ):
                self._journal.compact()
                self._writes = self._bytes = 0

    def _write_status(self) -> None:
        if submission := self._status.submission:
            stored = self._store.status(paths_of(self._status))
            if stored and stored.submission and stored.submission.driver != submission.driver:
                raise TakenOverError(f"Another process drives {self._status.label} now.")
        self._status.updated = time.time()
        self._store.write_status(self._status)


def _final_state(error: BaseException | None) -> State:
    if error is None:
        return "finished"
    if isinstance(error, CancelledError):
        return "cancelled"
    return "interrupted" if isinstance(error, KeyboardInterrupt | HandOverError) else "failed"


def _patience() -> float:
    text = os.environ.get(PATIENCE_VARIABLE) or "120"
    try:
        return float(text)
    except ValueError:
        raise InputError(f"${PATIENCE_VARIABLE} is {text!r}, not a number of seconds.") from None
