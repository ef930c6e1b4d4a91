"""Where compiled kernels and costly exact values are kept between runs."""

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

import platformdirs

from pipeline.util.atomic_writes import write_whole
from pipeline.util.private_folders import folder_name, private_folder_in

CACHE_VARIABLE = "PIPELINE_CACHE"

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def cache_folder() -> Path:
    """A folder that no other user can enter or replace, since what it holds is run as code.

    It lies in $PIPELINE_CACHE, or else the user's cache folder, or else a temporary one.
    """
    for parent in (os.environ.get(CACHE_VARIABLE), platformdirs.user_cache_dir("pipeline")):
        with contextlib.suppress(OSError):
            if parent:
                return private_folder_in(Path(parent))
    temporary = tempfile.mkdtemp(prefix="pipeline-cache-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    (folder := Path(temporary) / folder_name()).mkdir(mode=0o700)
    return folder


def read_cached(path: Path) -> bytes | None:
    """What `write_cached` put there; None if that is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[_CHECKSUM_BYTES:]
    return content if stored[:_CHECKSUM_BYTES] == _checksum(path, content) else None


def write_cached(path: Path, content: bytes) -> None:
    # A full or read-only cache costs only the time to work the content out again.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, _checksum(path, content) + content)


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()
