"""The names and the room that an experiment will take in the stored dataset."""

from collections import Counter

from pipeline.config.reading.problems import Problems
from pipeline.config.templates import Template
from pipeline.stats.metrics import Metric
from pipeline.stats.rules import RuleSet
from pipeline.stats.tallies import product_name
from pipeline.util.dataset_names import (
    CELL_VARIABLES,
    METRIC_FIELDS,
    PAIRED_NAMES,
    SEARCH_THRESHOLD,
    WORD,
    joint_names,
    metric_variable,
    observable_names,
    pair_product_name,
)
from pipeline.util.names import plain_name

_RESULT_COLUMNS = (
    *("experiment", "metric", "estimate", "low", "high", "stderr", "exact", "z"),
    *("observable", "card", "value", "count", "trials", "stop_reason"),
)
"""The columns whose names no dimension may take. A new column needs no entry here."""
_SEL_KEYWORDS = ("method", "tolerance", "drop", "indexers")


class DatasetLayout:
    """An experiment's variables and axes. It grows with each cell, as an axis spans them all."""

    def __init__(self, *, is_paired: bool, is_searched: bool) -> None:
        self._is_searched = is_searched
        self._is_paired = is_paired
        self._spans: dict[str, tuple[int, int, int]] = {}
        self._observed: set[str] = set()
        self._conditional: set[str] = set()
        self._metrics: dict[str, Metric] = {}
        self._products: set[tuple[str, str]] = set()
        self._pair_products: set[tuple[str, str]] = set()

    def add(self, rules: RuleSet) -> None:
        layout = rules.layout
        for name, each in layout.histograms.items():
            if not each.is_open:
                low, high, cards = self._spans.get(name, (each.least, each.most, 1))
                cards = max(cards, each.cards or 1)
                self._spans[name] = min(low, each.least), max(high, each.most), cards
        self._conditional.update(layout.conditions)
        self._observed.update(layout.observables)
        self._metrics.update(rules.metrics)
        self._products.update(layout.products)
        if self._is_paired:
            self._pair_products.update(layout.paired_with(layout)[1])

    @property
    def bins(self) -> int:
        """The number of counts that the dataset holds for each cell."""
        return sum((high - low + 1) * cards for low, high, cards in self._spans.values())

    def check_names(self, template: Template, problems: Problems) -> None:
        """Report a metric or a dimension whose name another stored variable or a column has."""
        stored = Counter([*CELL_VARIABLES, *[SEARCH_THRESHOLD] * self._is_searched])
        stored.update(
            metric_variable(name, each) for name in self._metrics for each in METRIC_FIELDS
        )
        histograms = [*self._observed, *self._conditional]
        stored.update(variable for name in histograms for variable in observable_names(name))
        stored.update(product_name(*pair) for pair in self._products)
        stored.update([WORD] if self._products or self._is_paired else [])
        if self._is_paired:
            stored.update(PAIRED_NAMES)
            stored.update(variable for name in histograms for variable in joint_names(name))
            stored.update(pair_product_name(product_name(*pair)) for pair in self._pair_products)
        if twice := next((name for name, count in stored.items() if count > 1), None):
            problems.add(
                template.settings["game"].place,
                f"the game would store two results as {twice!r}. Rename that metric.",
            )
        owners = dict.fromkeys([*stored, *_RESULT_COLUMNS], "a result column")
        owners |= dict.fromkeys(_SEL_KEYWORDS, "a keyword of xarray's sel")
        for name, dimension in template.dimensions.items():
            if owner := owners.get(plain_name(name)):
                problems.add(
                    dimension.place,
                    f"the sweep variable {name!r} takes the name of {owner}. "
                    f"Give it another, such as {name}_each.",
                )
