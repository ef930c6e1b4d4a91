"""The version of what is stored, and the checksum that guards it."""

import hashlib

from pipeline.util.errors import StoreError
from pipeline.version import __version__

FORMAT = 3
"""Of all that this release writes. `store.migrations` reads the formats before it."""


class DamagedError(StoreError):
    """Something stored is missing a part, or is not what was written."""


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def refuse_newer(version: object, where: str) -> None:
    """Raise `StoreError` if what lies `where` is in a format that this release cannot read."""
    if isinstance(version, int) and version > FORMAT:
        raise StoreError(
            f"{where} is in format {version}, which is newer than this release can read "
            f"(pipeline {__version__} reads formats up to {FORMAT}). Upgrade the package."
        )
