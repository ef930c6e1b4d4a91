"""The version of what is stored, and the checksum that guards it."""

import hashlib

from pipeline.util.errors import StoreError
from pipeline.version import __version__

STORE_FORMAT = 1
"""Of a store as a whole. Were it raised, release 1.0 could no longer share one."""
NEWEST_RUN_FORMAT = 2
"""A run is in format 1 unless it holds something that release 1.0 cannot read."""


class DamagedError(StoreError):
    """Something stored is missing a part, or is not what was written."""


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def refuse_newer(version: object, newest: int, where: str) -> None:
    if isinstance(version, int) and version > newest:
        raise StoreError(
            f"{where} is in format {version}, which is newer than this release can read "
            f"(pipeline {__version__} reads formats up to {newest}). Upgrade the package."
        )
