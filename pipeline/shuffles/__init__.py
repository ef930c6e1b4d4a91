"""The built-in shuffles, one family to a file. None of them looks at the cards."""

from pipeline.components.base import find_components
from pipeline.components.shuffle import Shuffle

SHUFFLES = find_components(__name__, Shuffle)
