"""A run's status as a row, for `ls` and `status`."""

from typing import Any

from pipeline.store.status import Status, iso_time
from pipeline.store.store import Store, paths_of


def run_record(store: Store, status: Status) -> dict[str, Any]:
    progress, is_running = status.progress, status.state == "running"
    done = progress.trials / progress.trials_wanted if progress.trials_wanted else 0.0
    return {
        "name": status.name,
        "id": status.id,
        "state": status.state,
        "progress": 1.0 if status.state == "finished" else done,
        "trials": progress.trials,
        "trials_wanted": progress.trials_wanted,
        "cells": progress.cells,
        "cells_done": progress.cells_done,
        "workers": progress.workers if is_running else None,
        "trials_per_second": progress.trials_per_second if is_running else None,
        "seconds_left": progress.seconds_left if is_running else None,
        "failures": status.failures,
        "date": iso_time(status.updated) if status.updated else None,
        "path": store.files.locate(paths_of(status).dataset),
        "games": status.games,
        "shuffles": status.shuffles,
        "description": status.description,
    }
