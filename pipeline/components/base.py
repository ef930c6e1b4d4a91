"""What games and shuffles have in common: a name, a revision and validated parameters."""

import inspect
from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class Component(BaseModel):
    """A game or a shuffle. Its annotated fields are the parameters that a config sets and sweeps.

    The first line of a subclass's docstring and its fields' descriptions appear in the catalog.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str]
    revision: ClassVar[int] = 1
    """Raised whenever the same seed would give other counts."""
    source_digest: ClassVar[str | None] = None
    """For a plug-in, the hash of its files; the loader sets it."""
    metric_parameters: ClassVar[frozenset[str]] = frozenset()
    """Parameters that change metrics but no count. Cells that differ only in these share trials."""

    @classmethod
    def first_parameter(cls) -> str | None:
        """The parameter that `{name: value}` sets: the first that the class itself declares."""
        declared = (name for base in cls.__mro__ for name in inspect.get_annotations(base))
        return next((name for name in declared if name in cls.model_fields), None)
