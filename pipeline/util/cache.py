"""The private folder in which compiled kernels and costly exact values are kept between runs."""

import atexit
import contextlib
import functools
import getpass
import hashlib
import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path

import platformdirs

from pipeline.util.atomic_writes import write_whole

CACHE_VARIABLE = "PIPELINE_CACHE"

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_ROOT_USER = 0


@functools.cache
def cache_folder() -> Path:
    """Return a folder that no other user can enter or replace, since its files are run as code.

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
    """Return what `write_cached` put there, or None if that is missing or damaged."""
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


def folder_name() -> str:
    """Return the name of this user's folder, which differs from every other user's."""
    return f"user-{getpass.getuser() if sys.platform == 'win32' else os.geteuid()}"


def private_folder_in(parent: Path) -> Path:
    """Return this user's own writable folder there, or raise `OSError` if none would be safe."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = parent.resolve() / folder_name()
    if os.name == "posix":
        _refuse_replaceable(folder)
    folder.mkdir(mode=0o700, exist_ok=True)
    if os.name == "posix" and not _is_private(folder.lstat()):
        raise PermissionError(f"{folder} is open to other users")
    tempfile.TemporaryFile(dir=folder).close()
    return folder


def _is_private(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def _refuse_replaceable(path: Path) -> None:
    """Raise if another user may rename a folder above `path`, and so put their own in its place."""
    for folder in reversed(path.parents):
        status = folder.lstat()
        if _is_private(status):
            return  # Nobody else gets any further.
        is_open = status.st_mode & stat.S_IWOTH or (
            status.st_mode & stat.S_IWGRP and not _is_own_group(status.st_gid)
        )
        is_sticky = status.st_mode & stat.S_ISVTX
        if status.st_uid not in (_ROOT_USER, os.geteuid()) or (is_open and not is_sticky):
            raise PermissionError(f"other users can change {folder}")


def _is_own_group(number: int) -> bool:
    """Return whether this user is the group's only member, as is usual on many systems."""
    import grp  # Windows has none.

    with contextlib.suppress(KeyError):
        group = grp.getgrgid(number)
        return {group.gr_name, *group.gr_mem} == {getpass.getuser()}
    return False
