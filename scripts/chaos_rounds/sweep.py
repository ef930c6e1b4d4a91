"""The run that each round disturbs, and the counts that it must end with."""

import json
import os
from pathlib import Path

import pipeline
from pipeline.store.status import Status
from pipeline.store.store import Store

GAME = """
import os
import time

from pipeline import Game, Mean, Observable


class TopCard(Game):
    name = "top_card"

    def observables(self, deck_size):
        return {"place": Observable(0, deck_size - 1)}

    def metrics(self, deck_size):
        return {"place": Mean("place")}

    def play(self, batch):
        if os.path.exists(os.environ["CHAOS_BRAKE"]):
            time.sleep(float(os.environ["CHAOS_SECONDS_PER_BLOCK"]))
        return {"place": batch.shuffled().position[0]}
"""

Counts = dict[tuple[str, object], object]


def experiments(size: float) -> dict[str, object]:
    """Return experiments of about `size` times 40 million trials in all."""

    def target(half_width: float) -> dict[str, float]:
        return {"half_width": half_width / size**0.5, "max": int(3e7 * size)}

    return {
        "own": {"game": "top_card", "deck_size": [8, 13, 20], "trials": int(2e6 * size) + 77},
        "own_target": {"game": "top_card", "deck_size": 9, "trials": target(4e-3)},
        "target": {"game": "high_low", "trials": target(2e-4)},
        "search": {
            "game": "match",
            "shuffle": {"swaps": "$k"},
            "sweep": {"k": "1..500"},
            "search": {"smallest": "k", "metric": "profit", "above": 0},
            "trials": int(2e6 * size),
        },
    }


class Sweep:
    """Its config and plug-in lie in `project`. While the brake is on, the plug-in is slow."""

    def __init__(self, folder: Path, seed: int, size: float) -> None:
        self.project = folder / "project"
        self.config, self.store = self.project / "chaos.json", str(self.project / "store")
        self._brake = folder / "brake"
        os.environ["CHAOS_BRAKE"] = str(self._brake)
        self.project.mkdir()
        (self.project / "top_card.py").write_text(GAME)
        config = {"seed": seed, "plugins": ["top_card.py"], "experiments": experiments(size)}
        self.config.write_text(json.dumps(config))
        undisturbed = str(self.project / "undisturbed")
        pipeline.run(self.config, undisturbed, workers=1, progress=False)
        self._expected = _counts_in(undisturbed)

    def brake(self, seconds_per_block: float) -> None:
        """Slow the plug-in down in the processes that start from now on."""
        os.environ["CHAOS_SECONDS_PER_BLOCK"] = str(seconds_per_block)
        self._brake.touch()

    def release_the_brake(self) -> None:
        self._brake.unlink()

    def runs(self) -> list[Status]:
        """Return the runs in the store, or none while that cannot be reached."""
        try:
            return Store(self.store).runs()
        except pipeline.StoreError:
            return []

    def is_finished(self) -> bool:
        return any(run.state == "finished" for run in self.runs())

    def is_played(self) -> bool:
        """Return whether every cell is done, though the results may not be published yet."""
        return any(0 < run.progress.cells == run.progress.cells_done for run in self.runs())

    def has_the_undisturbed_counts(self) -> bool:
        return _counts_in(self.store) == self._expected


def _counts_in(store: str) -> Counts:
    return {
        (name, variable): values.to_numpy().tolist()
        for name, group in pipeline.open_run("chaos", store).children.items()
        for variable, values in group.data_vars.items()
        if variable in ("trials", "stop_reason") or str(variable).endswith("_counts")
    }
