"""A cell's key: a hash of what it simulates, and of nothing else."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from pipeline.components.base import Component
from pipeline.components.game import Game
from pipeline.components.shuffle import Steps
from pipeline.kernels.blocks import STREAM_REVISION

_encode = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False).encode


def cell_key(game: Game, shuffle: Steps, deck_size: int, seed: int) -> str:
    """32 hex digits. The game and the steps are already simplified."""
    description = [STREAM_REVISION, _plain(game), _plain(shuffle), deck_size, seed]
    return hashlib.sha256(_encode(description).encode()).hexdigest()[:32]


def _plain(value: Any) -> Any:
    """JSON data that is the same for equal values, in every process."""
    if value is None or type(value) in (int, str, bool):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, Component):
        counted = {
            name: _plain(parameter)
            for name, parameter in vars(value).items()
            if name in type(value).__pydantic_fields__ and name not in value.metric_parameters
        }
        return [value.name, value.revision, value.source_digest, counted]
    if isinstance(value, BaseModel):
        return {name: _plain(item) for name, item in value}
    if isinstance(value, Mapping):
        # In the order written, because a plug-in that loops over it may draw in that order.
        return [_plain(item) for item in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=_encode)
    return to_jsonable_python(value)
