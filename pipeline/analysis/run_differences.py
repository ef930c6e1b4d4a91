"""What two runs were made from, where that differs: config, plug-ins and versions."""

import difflib
import os
from collections.abc import Iterator, Mapping
from typing import Any

from pipeline.analysis.sources import Run, open_tree
from pipeline.config.reading.nodes import one_line
from pipeline.config.reading.problems import Problems
from pipeline.config.reading.python_reader import read_python
from pipeline.runs.open import fetch_finished
from pipeline.store.format import checksum
from pipeline.store.migrations.configs import upgraded_config
from pipeline.store.store import StoreLocation

Attributes = Mapping[Any, Any]


def attributes_of(run: Run, location: StoreLocation) -> Attributes:
    """Return a run's root attributes, which can be read even if its arrays are damaged."""
    if isinstance(run, str | os.PathLike):
        return fetch_finished(run, location).attributes
    return open_tree(run, location).attrs


def differing_fields(first: Attributes, second: Attributes) -> Iterator[dict[str, str | None]]:
    """Yield each field with its two values: None if lacking, and a checksum for a file."""
    for field, *values in _differences("", _description(first), _description(second)):
        texts = [
            None if each is None else one_line(read_python(each, Problems())) for each in values
        ]
        yield {"field": field, "first": texts[0], "second": texts[1]}


def plugin_changes(first: Attributes, second: Attributes) -> Iterator[str]:
    """Yield the lines of a unified diff of the plug-in files that both runs have."""
    old, new = _plugin_files(first), _plugin_files(second)
    for path in filter(new.__contains__, old):
        before, after = (each[path].get("text", "").splitlines() for each in (old, new))
        yield from difflib.unified_diff(
            before, after, f"first/{path}", f"second/{path}", lineterm=""
        )


def _description(attributes: Attributes) -> dict[str, Any]:
    files = _plugin_files(attributes)
    return {
        **upgraded_config(attributes),
        "files": {path: checksum("".join(each.values()).encode()) for path, each in files.items()},
        "revisions": attributes["revisions"],
        "versions": attributes["library_versions"],
    }


def _plugin_files(attributes: Attributes) -> dict[str, dict[str, str]]:
    return {path: each for own in attributes["plugins"] for path, each in own["files"].items()}


def _differences(path: str, first: Any, second: Any) -> Iterator[tuple[str, Any, Any]]:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        if repr(first) != repr(second):
            yield path, first, second
        return
    for key in first | second:
        yield from _differences(f"{path}.{key}" if path else key, first.get(key), second.get(key))
    # The order of a deck's cards, or of a sweep's dimensions, has a meaning.
    if first.keys() == second.keys() and list(first) != list(second):
        yield f"{path} (order)", list(first), list(second)
