"""The built-in games: a file for a small game, and a folder for a larger one."""

from pipeline.components.base import find_components
from pipeline.components.game import Game

GAMES = find_components(__name__, Game)  # type: ignore[type-abstract]
