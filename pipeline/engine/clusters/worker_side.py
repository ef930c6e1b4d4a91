"""What dask workers are asked to run."""

import pickle

from pipeline.engine.tasks import Task, play
from pipeline.errors import ClusterError
from pipeline.plugins.loading import load_plugin
from pipeline.plugins.sources import PluginSource

_loaded: set[str] = set()


def play_pickled(digests: frozenset[str], sources: bytes | None, task: bytes) -> bytes | None:
    """Play a task whose plug-ins have these digests. None asks for it again, with their sources."""
    if not _loaded.issuperset(digests):
        if sources is None:
            return None
        plugins: tuple[PluginSource, ...] = pickle.loads(sources)
        for plugin in plugins:
            load_plugin(plugin)
        _loaded.update(digests)
    unpickled: Task = pickle.loads(task)
    # Unpickling makes each key anew from this worker's own revisions.
    if any(piece.simulation.key != piece.key for piece in unpickled.pieces):
        raise ClusterError("the worker has other revisions of the game or its shuffles")
    return pickle.dumps(play(unpickled))
