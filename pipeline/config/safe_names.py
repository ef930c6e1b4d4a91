"""Names that become folders, groups and arrays in a store, on any operating system and on S3."""

import re
import unicodedata
from collections.abc import Iterator

from pipeline.config.reading.nodes import Map, Node, Scalar, shown
from pipeline.config.reading.problems import Problems, mistake
from pipeline.config.reading.values import read_text
from pipeline.util.limits import MAX_NAME_BYTES
from pipeline.util.names import plain_name

_FORBIDDEN = '/\\:*?"<>|'
_ALSO_FORBIDDEN = {"run": "@", "dimension": "$.=,"}
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?", re.I)
# Persian and Indic scripts need the two joiners.
_JOINERS = "\u200c\u200d"


def read_name(node: Node, kind: str) -> str:
    """Return the name of a run, an experiment or a dimension, or raise if it is not allowed."""
    name = unicodedata.normalize("NFC", read_text(node, f"the {kind}'s name")).strip()
    if fault := _fault(name, kind):
        raise mistake(
            node.place,
            f"{shown(node)} cannot name this {kind}, as {fault}. Try {safe_name(name, kind)!r}.",
        )
    return name


def named_entries(
    mapping: Map, kind: str, problems: Problems
) -> Iterator[tuple[str, Scalar, Node]]:
    """Yield each entry with its name. A bad name is reported, and its entry is still yielded."""
    seen: dict[str, str] = {}
    for key, value in mapping.entries:
        name = key.text
        with problems:
            name = read_name(key, kind)
        folded = name.upper().casefold() if kind == "experiment" else plain_name(name)
        if folded in seen:
            problems.add(
                key.place,
                f"the {kind} {shown(key)} is too like {seen[folded]!r} to be stored beside it. "
                "Rename one of them.",
            )
        else:
            seen[folded] = name
            yield name, key, value


def safe_name(text: str, kind: str = "run") -> str:
    """Return the allowed name that is nearest to `text`."""
    letters = (c if _is_allowed(c, kind) else "-" for c in unicodedata.normalize("NFC", text))
    name = "".join(letters).encode()[: MAX_NAME_BYTES - 4].decode(errors="ignore")
    name = name.lstrip("._- ").rstrip(". ") or kind
    return f"my-{name}" if _fault(name, kind) else name


def default_name(stem: str) -> str:
    name = unicodedata.normalize("NFC", stem).strip()
    return safe_name(name) if _fault(name, "run") else name


def is_visible(letter: str) -> bool:
    category = unicodedata.category(letter)
    return letter in _JOINERS or category not in ("Cc", "Cf", "Cs", "Zl", "Zp")


def _is_allowed(letter: str, kind: str) -> bool:
    is_odd_space = letter.isspace() and letter not in " \N{IDEOGRAPHIC SPACE}"
    is_forbidden = letter in _FORBIDDEN or letter in _ALSO_FORBIDDEN.get(kind, "")
    return is_visible(letter) and not is_odd_space and not is_forbidden


def _fault(name: str, kind: str) -> str | None:
    if not name:
        return "it is empty"
    if bad := next((letter for letter in name if not _is_allowed(letter, kind)), None):
        return f"it holds {bad!r}"
    if name.startswith((".", "__")) or name.endswith("."):
        return "it may not start with a dot or __, nor end with a dot"
    if name.casefold() == "zarr.json" or _DEVICE.fullmatch(name):
        return "Windows or zarr keeps that name for itself"
    if len(name.encode()) > MAX_NAME_BYTES:
        return f"it is past the limit of {MAX_NAME_BYTES} bytes"
    return None
