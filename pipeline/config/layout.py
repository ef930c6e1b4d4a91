"""The names and the room that an experiment will take in the stored dataset."""

from collections import Counter
from collections.abc import Mapping

from pipeline.config.problems import Problems
from pipeline.config.templates import Template
from pipeline.names import plain_name
from pipeline.stats.metrics import Metric
from pipeline.stats.observables import Observable

_CELL_VARIABLES = ("trials", "cell_key", "stop_reason", "rule_set")
_ROW_FIELDS = (
    *("experiment", "metric", "estimate", "low", "high", "stderr", "exact", "z"),
    *("observable", "card", "value", "count"),
)
_SEL_KEYWORDS = ("method", "tolerance", "drop", "indexers")
_METRIC_SUFFIXES = ("", "_low", "_high", "_stderr", "_exact")
_OBSERVABLE_SUFFIXES = ("_counts", "_exact_law", "_value", "_card")


class Layout:
    """Grows as cells are added, since each observable's axis spans all of them."""

    def __init__(self) -> None:
        self._spans: dict[str, tuple[int, int, int]] = {}
        self._metrics: dict[str, Metric] = {}

    def add(self, observables: Mapping[str, Observable], metrics: Mapping[str, Metric]) -> None:
        for name, each in observables.items():
            low, high, cards = self._spans.get(name, (each.low, each.high, 1))
            self._spans[name] = (
                min(low, each.low),
                max(high, each.high),
                max(cards, each.cards or 1),
            )
        self._metrics.update(metrics)

    @property
    def bins(self) -> int:
        """For each cell."""
        return sum((high - low + 1) * cards for low, high, cards in self._spans.values())

    def check_names(self, template: Template, problems: Problems) -> None:
        stored = Counter(_CELL_VARIABLES)
        stored.update(name + end for name in self._metrics for end in _METRIC_SUFFIXES)
        stored.update(name + end for name in self._spans for end in _OBSERVABLE_SUFFIXES)
        if twice := next((name for name, count in stored.items() if count > 1), None):
            problems.add(
                template.settings["game"].place,
                f"the game would store two results as {twice!r}. Rename that metric.",
            )
        owners = dict.fromkeys([*stored, *_ROW_FIELDS], "a result column")
        owners |= dict.fromkeys(_SEL_KEYWORDS, "a keyword of xarray's sel")
        for name, dimension in template.dimensions.items():
            if owner := owners.get(plain_name(name)):
                problems.add(
                    dimension.place,
                    f"the sweep variable {name!r} takes the name of {owner}. "
                    f"Give it another, such as {name}_each.",
                )
