"""Tasks as dask graphs, on any client."""

import asyncio
import contextlib
import operator
import pickle
import pkgutil
import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import dask.task_spec
from distributed import Client, Future, KilledWorker, as_completed

from pipeline.engine.clusters.roster import Roster, Upkeep
from pipeline.engine.observer import Observer
from pipeline.engine.pool import Outcome, Pool
from pipeline.engine.tasks import Task
from pipeline.errors import ClusterError
from pipeline.plugins.sources import PluginSource

_POLL_SECONDS = 0.01
_SECONDS_TO_FETCH = 10
_SECONDS_OF_WAVE_PER_TASK = 0.0005
_LONGEST_WAVE_SECONDS = 1
_SECONDS_OF_ERRORS = 5
_SECONDS_BEFORE_SAYING_SO = 3
_SECONDS_BETWEEN_REMINDERS = 300


def call_by_name(key: str, function: str, *arguments: object) -> dask.task_spec.Task:
    """A task that finds `module:function` as it runs.

    Pickled the usual way, a function that a worker or the scheduler cannot import brings it down.
    """
    found = dask.task_spec.Task(None, pkgutil.resolve_name, function)
    return dask.task_spec.Task(key, operator.call, found, *arguments)


@contextlib.contextmanager
def dask_pool(
    client: Client,
    plugins: Sequence[PluginSource],
    observer: Observer,
    upkeep: Upkeep | None = None,
    advice: str = "",
    *,
    refuse_unfit: bool = True,
) -> Iterator["DaskPool"]:
    """A pool on a client that stays its owner's. `advice` goes with any wait for workers."""
    roster = Roster(client, observer, upkeep)
    roster.count()
    if refuse_unfit:
        roster.refuse_unfit()
    roster.keep_counting()
    pool = DaskPool(client, roster, plugins, observer, advice)
    try:
        yield pool
    finally:
        roster.close()
        pool.abandon()


class DaskPool(Pool):
    function = "pipeline.engine.clusters.worker_side:play_pickled"

    def __init__(
        self,
        client: Client,
        roster: Roster,
        plugins: Sequence[PluginSource],
        observer: Observer,
        advice: str,
    ) -> None:
        self._client = client
        self._roster = roster
        self._observer = observer
        self._waiting = f"Waiting for workers to join {roster.address}. {advice}".strip()
        self._digests = frozenset(plugin.identity for plugin in plugins)
        self._sources = pickle.dumps(tuple(plugins))
        self._sources_asked_for = 0
        self._tasks: dict[Future[Any], Task] = {}
        # Without results: it never yields a future whose result is lost and then fails to return.
        self._finished = as_completed(loop=client.loop)
        self._next_reminder = time.monotonic() + _SECONDS_BEFORE_SAYING_SO
        self._errors: set[str] = set()
        self._erring_since: float | None = None

    def slots(self, seconds_left: float) -> int:
        self._roster.check()
        slots = sum(self._roster.fit.values())
        if slots:
            self._next_reminder = time.monotonic() + _SECONDS_BEFORE_SAYING_SO
        elif time.monotonic() > self._next_reminder:
            self._observer.note(self._waiting)
            self._next_reminder = time.monotonic() + _SECONDS_BETWEEN_REMINDERS
        return slots

    def submit(self, tasks: Sequence[Task]) -> None:
        graph = {}
        for task in tasks:
            # Plug-ins may be large, so they travel only when a worker has found that it lacks them.
            sources = self._sources if self._sources_asked_for else None
            self._sources_asked_for = max(self._sources_asked_for - 1, 0)
            key = f"play-{uuid.uuid4().hex}"
            graph[key] = call_by_name(
                key, self.function, self._digests, sources, pickle.dumps(task)
            )
        # Loosely, so that a task does not wait for ever on fit workers that have left.
        only = list(self._roster.fit) if self._roster.unfit and self._roster.fit else None
        try:
            futures = self._client.get(
                graph, list(graph), sync=False, workers=only, allow_other_workers=bool(only)
            )
        except Exception:
            self._roster.check()
            raise
        self._tasks.update(zip(futures, tasks, strict=True))
        self._finished.update(futures)

    def collect(self, timeout: float) -> list[Outcome]:
        deadline = time.monotonic() + timeout
        # A wave of tasks costs the scheduler less than the same tasks one by one.
        time.sleep(min(len(self._tasks) * _SECONDS_OF_WAVE_PER_TASK, _LONGEST_WAVE_SECONDS))
        while not self._finished.has_ready() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return [self._outcome(each) for each in self._finished.next_batch(block=False)]

    def abandon(self) -> None:
        """Tell the scheduler to forget the tasks still out."""
        for future in self._tasks:
            future.release()

    def _outcome(self, future: Future[Any]) -> Outcome:
        task = self._tasks.pop(future)
        try:
            result = future.result(timeout=_SECONDS_TO_FETCH)
        except KilledWorker:
            return Outcome(task, killed=True)
        except (Exception, asyncio.CancelledError) as error:
            self._roster.check()
            if future.status == "error":
                self._note_error(error)
            return Outcome(task)
        if result is None:
            self._sources_asked_for += 1
            return Outcome(task)
        self._erring_since = None
        return Outcome(task, pickle.loads(result))

    def _note_error(self, error: BaseException) -> None:
        """A cell's own faults come back as results, so this is a fault of the worker."""
        if self._roster.unfit and self._roster.fit:
            return
        message = f"A worker could not take a task: {type(error).__name__}: {error}"
        self._erring_since = self._erring_since or time.monotonic()
        if time.monotonic() - self._erring_since > _SECONDS_OF_ERRORS:
            raise ClusterError(next(iter(self._roster.unfit.values()), message))
        if message not in self._errors:
            self._errors.add(message)
            self._observer.warn(message)
        time.sleep(_POLL_SECONDS)
