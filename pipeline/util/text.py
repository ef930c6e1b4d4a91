"""Labels and other text from users, made safe to show."""

import re
from collections.abc import Mapping

# Control characters drive a terminal, and the direction overrides reorder what follows them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Return `text` with its control characters spelt out. Line ends and tabs stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def label_text(label: object) -> str:
    """Return a label on one line, spelt as in a config."""
    if isinstance(label, bool):
        return "true" if label else "false"
    return printable(str(label)).replace("\n", r"\n").replace("\t", r"\t")


def counted(count: int, noun: str) -> str:
    """Return a count with its noun: `1 row`, `2,000 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def labels_text(labels: Mapping[str, object]) -> str:
    """Return a cell's labels in words: `deck_size=52, riffles=7`."""
    return ", ".join(f"{label_text(name)}={label_text(label)}" for name, label in labels.items())
