"""A run from start to end: reuse what the store has, simulate the rest, publish."""

import contextlib
import secrets
import time
from dataclasses import dataclass, field

from pipeline.config.model import Config
from pipeline.engine.driver import Driver
from pipeline.engine.ledger import Ledger
from pipeline.engine.observer import Observer
from pipeline.engine.outlining import outline_of, revisions_of, run_digest
from pipeline.engine.pool import PoolFactory
from pipeline.engine.recorder import Recorder
from pipeline.errors import StoreError
from pipeline.memory import return_freed_memory
from pipeline.store import datasets
from pipeline.store.cleanup import delete_run
from pipeline.store.format import DamagedError
from pipeline.store.journal import Journal
from pipeline.store.status import Progress, Status
from pipeline.store.store import Store, paths_of


@dataclass(frozen=True)
class Finished:
    status: Status
    store: Store
    trials_played: int = 0
    seconds: float = 0


@dataclass
class Twins:
    """The runs in a store that have a config's digest, and so the same results or part of them."""

    intact: Status | None = None
    damaged: list[tuple[Status, datasets.Fetched | None]] = field(default_factory=list)
    live: list[Status] = field(default_factory=list)
    abandoned: list[Status] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)


def find_twins(config: Config, store: Store) -> Twins:
    twins = Twins()
    for status in store.runs([config.name], run_digest(config)):
        if status.state not in ("finished", "damaged"):
            (twins.live if status.is_live else twins.abandoned).append(status)
            continue
        try:
            fetched = datasets.fetch(store.files, paths_of(status).dataset)
        except DamagedError as error:
            twins.damaged.append((status, None))
            twins.damage.append(str(error))
            continue
        if fetched.damaged:
            twins.damaged.append((status, fetched))
            twins.damage.append(fetched.damage())
        else:
            twins.intact = status
    return twins


def new_status(config: Config) -> Status:
    revisions = revisions_of(config)
    return Status(
        name=config.name,
        id=f"{run_digest(config)}-{secrets.token_hex(3)}",
        state="queued",
        description=config.description,
        games=list(revisions["games"]),
        shuffles=list(revisions["shuffles"]),
        progress=Progress(cells=sum(len(each.cells) for each in config.experiments)),
    )


def reusable(config: Config, twins: Twins, journal: Journal) -> Status | None:
    """The finished run that answers the config, unless the store has damage to make good."""
    if twins.intact is None or twins.damaged:
        return None
    keys = {cell.simulation.key for each in config.experiments for cell in each.cells}
    for _ in journal.read(keys):
        pass
    return None if journal.damaged else twins.intact


def mark_reused(store: Store, status: Status) -> Status:
    """Make this the run that its name means. A read-only store can still answer without that."""
    status.started = status.updated = time.time()
    with contextlib.suppress(StoreError):
        store.write_status(status)
    return status


def run_config(
    config: Config, store: Store, start_pool: PoolFactory, observer: Observer
) -> Finished:
    journal = Journal(store.files, observer.warn)
    twins = find_twins(config, store)
    for damage in twins.damage:
        observer.warn(f"{damage} It will be made good.")
    if earlier := reusable(config, twins, journal):
        return Finished(mark_reused(store, earlier), store)
    store.create()
    return carry_out(config, store, new_status(config), journal, start_pool, observer)


def carry_out(
    config: Config,
    store: Store,
    status: Status,
    journal: Journal,
    start_pool: PoolFactory,
    observer: Observer,
) -> Finished:
    """Take the run that `status` names to its end, from wherever the journal has got to."""
    paths = paths_of(status)
    with Recorder(store, status, journal, observer) as recorder:
        outline = outline_of(config)
        recorder.patiently(lambda: store.files.write(paths.file("outline"), outline.to_bytes()))
        for abandoned in find_twins(config, store).abandoned:
            delete_run(store, abandoned)

        ledger = Ledger(config.experiments, config.confidence)
        gaps = ledger.load(journal.read(list(ledger.streams)))
        stored = ledger.trials_done
        status.progress = ledger.progress()
        if gaps:
            with start_pool() as pool:
                Driver(ledger, pool, recorder, observer).run(gaps)
            recorder.flush()
        return_freed_memory()

        from pipeline.store.encoding import encode  # Not sooner, so that work starts sooner.

        status.updated = time.time()
        contents = encode(outline, ledger.results(), status, state="finished")
        published = recorder.patiently(lambda: _publish(config, store, status, contents))
    # The results are safe, and `gc` removes what a failure here leaves behind.
    with contextlib.suppress(StoreError):
        journal.discard_damaged()
        store.files.delete(map(paths.file, ("outline", "job", "cancel")))
        if published is not status:
            delete_run(store, status)
    return Finished(published, store, ledger.trials_done - stored, time.time() - status.started)


def _publish(config: Config, store: Store, status: Status, contents: dict[str, bytes]) -> Status:
    """Publish, unless a twin is intact or can be mended: its id may already be in use."""
    twins = find_twins(config, store)
    published, beyond_repair = twins.intact, []
    for twin, fetched in twins.damaged:
        if fetched and datasets.repair(store.files, paths_of(twin).dataset, fetched, contents):
            published = twin
        else:
            beyond_repair.append(twin)
    # A submitted run's own id has been given out, so it must come to exist.
    if published and published.id != status.id and not status.submission:
        mark_reused(store, published)
    else:
        datasets.publish(store.files, paths_of(status).dataset, contents)
        published = status
    for twin in beyond_repair:
        if twin.id != status.id:
            delete_run(store, twin)
    return published
