"""How many trials a cell gets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trials:
    """`maximum` trials, or fewer once `metric` is known to `half_width` or `relative` precision."""

    maximum: int
    half_width: float | None = None
    relative: float | None = None
    metric: str | None = None

    @property
    def has_target(self) -> bool:
        return self.half_width is not None or self.relative is not None
