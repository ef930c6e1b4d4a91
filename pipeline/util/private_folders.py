"""Folders that the machine's other users cannot enter or replace."""

import contextlib
import getpass
import os
import stat
import sys
import tempfile
from pathlib import Path

_ROOT = 0


def folder_name() -> str:
    """The name of this user's folder among those of others."""
    return f"user-{getpass.getuser() if sys.platform == 'win32' else os.geteuid()}"


def private_folder_in(parent: Path) -> Path:
    """Make or find this user's own writable folder there. Raise `OSError` if none would be safe."""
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
    """Whoever may rename a folder on the way to it can put a tree of their own in its place."""
    for folder in reversed(path.parents):
        status = folder.lstat()
        if _is_private(status):
            return  # Nobody else gets any further.
        is_open = status.st_mode & stat.S_IWOTH or (
            status.st_mode & stat.S_IWGRP and not _is_own_group(status.st_gid)
        )
        is_sticky = status.st_mode & stat.S_ISVTX
        if status.st_uid not in (_ROOT, os.geteuid()) or (is_open and not is_sticky):
            raise PermissionError(f"other users can change {folder}")


def _is_own_group(number: int) -> bool:
    """Whether it is the group of this user alone, which many systems make for each user."""
    import grp  # Windows has none.

    with contextlib.suppress(KeyError):
        group = grp.getgrgid(number)
        return {group.gr_name, *group.gr_mem} == {getpass.getuser()}
    return False
