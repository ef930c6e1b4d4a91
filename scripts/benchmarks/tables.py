"""Figures as Markdown tables."""

from collections.abc import Iterator, Sequence

Rows = Iterator[Sequence[str]]
"""The headings, and then each row as soon as it is measured."""

MISSED = "**missed**"


def print_table(rows: Rows) -> str:
    """Print the table, and give its text."""
    lines = []
    for row in rows:
        lines.append(f"| {' | '.join(row)} |")
        print(lines[-1], flush=True)
        if len(lines) == 1:
            print("|---" * len(row) + "|")
    return "\n".join(lines)


def judged(figure: str, met: bool) -> str:
    return figure if met else f"{figure} {MISSED}"


def duration(nanoseconds: float) -> str:
    return f"{nanoseconds:.0f} ns" if nanoseconds < 1000 else f"{nanoseconds / 1000:.1f} µs"
