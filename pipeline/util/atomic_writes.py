"""Writing a file or a folder so that it appears whole or not at all."""

import contextlib
import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

DRAFT_SUFFIX = ".writing"

_LONGEST_STEM = 50  # At four bytes a letter, the draft's name still fits in any file system.
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1, 2)


def write_whole(path: Path, content: bytes) -> None:
    with draft_of(path) as draft:
        draft.write_bytes(content)


@contextlib.contextmanager
def draft_of(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a path to write, which is then renamed to `path`. `durable` also syncs it to disk."""
    draft, old = _beside(path), None
    try:
        yield draft
        if draft.is_dir():
            # A folder cannot be replaced in one step, so the old one is set aside first.
            with contextlib.suppress(FileNotFoundError):
                once_free(partial(path.rename, old := _beside(path)))
        elif durable:
            sync_file(draft)
        once_free(partial(draft.replace, path))
    except BaseException:
        if old and os.path.lexists(old) and not path.exists():
            old.rename(path)
        shutil.rmtree(draft, ignore_errors=True)
        with contextlib.suppress(OSError):
            draft.unlink()
        raise
    if old:
        shutil.rmtree(old, ignore_errors=True)
    if durable:
        sync_folder(path.parent)


def once_free(change: Callable[[], object]) -> None:
    """Rename or delete, trying again for a while: Windows refuses while a file is being read."""
    for seconds in _PAUSES:
        try:
            change()
            return
        except PermissionError as error:
            if error.errno != errno.EACCES:
                raise
        time.sleep(seconds)
    change()


def sync_file(path: Path) -> None:
    with path.open("r+b") as written:
        os.fsync(written.fileno())


def sync_folder(folder: Path) -> None:
    """Make a new name outlast a power cut, on the systems that allow it."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _beside(path: Path) -> Path:
    return path.with_name(f"{path.name[:_LONGEST_STEM]}.{secrets.token_hex(4)}{DRAFT_SUFFIX}")
