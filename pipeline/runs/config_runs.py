"""Finds the runs of a config file as it reads now, without running any of its plug-ins."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from pipeline.store import datasets
from pipeline.store.status import Status, Wording
from pipeline.store.store import Store, paths_of
from pipeline.util.errors import InputError, StoreError

_log = logging.getLogger(__name__)


def runs_of_config(path: Path, store: Store, runs: list[Status]) -> list[Status]:
    """Those of the runs that are of this text and these plug-ins; with no `--set`, if any is."""
    from pipeline.config.loader import text_and_plugins

    text, plugins = text_and_plugins(path)
    now = Wording.of(text, [each.digest for each in plugins])
    found = [
        (run, then.overrides)
        for run in runs
        for then in _wordings(store, run)
        if then.text == now.text and set(then.plugins) >= set(now.plugins)
    ]
    if not found:
        raise InputError(
            f"{path} has not been run as it and its plug-ins now read. Run it, which reuses all "
            f"that it can, or name the earlier run: {runs[-1].label}"
        )
    if unchanged := [run for run, overrides in found if not overrides]:
        return unchanged
    overrides = found[-1][1]
    _log.warning(f"{path} was run only with --set {' --set '.join(overrides)}.")
    return [run for run, own in found if own == overrides]


def _wordings(store: Store, run: Status) -> Iterator[Wording]:
    yield from run.wordings
    with contextlib.suppress(StoreError):
        own = (
            datasets.read_root(store.files, paths_of(run).dataset)[1]
            if run.has_dataset
            else store.read_manifest(run).attributes
        )
        plugins = [each["digest"] for each in own["plugins"]]
        yield Wording.of(own["config"], plugins, own["overrides"])
