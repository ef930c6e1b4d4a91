"""What a worker must share with the launcher. The launcher asks each worker for `IDENTITY`."""

from pipeline.games import GAMES
from pipeline.kernels.blocks import STREAM_REVISION
from pipeline.shuffles import SHUFFLES
from pipeline.version import __version__

IDENTITY: dict[str, str] = {
    "pipeline": __version__,
    "random streams revision": str(STREAM_REVISION),
    **{f"game {name} revision": str(game.revision) for name, game in GAMES.items()},
    **{f"shuffle {name} revision": str(step.revision) for name, step in SHUFFLES.items()},
}
