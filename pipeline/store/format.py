"""The version of what is stored, and the checksum that guards it."""

import hashlib

from pipeline.errors import StoreError
from pipeline.version import __version__

FORMAT_VERSION = 1


class DamagedError(StoreError):
    """Something stored is missing a part, or is not what was written."""


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def refuse_newer(version: object, where: str) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise StoreError(
            f"{where} is in format {version}, which is newer than this release can read "
            f"(pipeline {__version__} reads formats up to {FORMAT_VERSION}). Upgrade the package."
        )
