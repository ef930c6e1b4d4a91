"""A cache for functions of frozen objects that are slow to hash, such as games and shuffles."""

import functools
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

_Arguments = TypeVarTuple("_Arguments")
_Answer = TypeVar("_Answer")

_MOST_ANSWERS = 1024


def by_identity(function: Callable[[*_Arguments], _Answer]) -> Callable[[*_Arguments], _Answer]:
    """Remember recent answers for the very same objects, which the cells of a sweep share."""
    # The arguments are kept too, so that no other object can come to have their ids.
    answers: dict[tuple[int, ...], tuple[_Answer, object]] = {}

    @functools.wraps(function)
    def cached(*arguments: *_Arguments) -> _Answer:
        key = tuple(map(id, arguments))
        if (known := answers.get(key)) is None:
            if len(answers) >= _MOST_ANSWERS:
                answers.clear()
            known = answers[key] = function(*arguments), arguments
        return known[0]

    return cached
