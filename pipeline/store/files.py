"""The few file operations that a store needs, on a local folder."""

import contextlib
import errno
import os
import secrets
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from pipeline.util.atomic_writes import DRAFT_SUFFIX, draft_of, once_free, sync_file, sync_folder
from pipeline.util.errors import StoreError

_ABSENT = (FileNotFoundError, NotADirectoryError)
_LASTING_ERRORS = (
    *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENAMETOOLONG),
    *(errno.EACCES, errno.EPERM, errno.EROFS),
)
_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


class UnavailableError(StoreError):
    """A read or write failed in a way that may pass: a lost mount, a server that is down."""


class FileInfo(NamedTuple):
    size: int
    modified: float


class Listing(NamedTuple):
    files: dict[str, FileInfo]
    folders: list[str]


class Files(ABC):
    """Files under one root, named by `/`-separated paths. A write is all or nothing."""

    url: str
    requests_at_once = 1

    @abstractmethod
    def locate(self, path: str) -> str:
        """Return the full path or URL, for people and for other programs."""

    @abstractmethod
    def create(self) -> None:
        """Make the root, if there is such a thing to make."""

    @abstractmethod
    def read(self, path: str) -> bytes | None:
        """Return the file's content, or None if there is no such file."""

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def write(self, path: str, content: bytes, *, durable: bool = True) -> None:
        """Write a file. Unless `durable`, a power cut may undo or empty it until it is synced."""

    def sync(self, path: str) -> None:  # noqa: B027
        """Make a file, or the names in a folder, outlast a power cut, if they would not yet."""

    @abstractmethod
    def list_folder(self, folder: str) -> Listing:
        """Return what lies directly in `folder`, which is nothing if the folder is missing."""

    @abstractmethod
    def delete(self, paths: Iterable[str]) -> None:
        """Delete files. Those that are already gone are no error."""

    def may_delete(self, path: str) -> bool:
        """Return False for another user's file in a folder with the sticky bit."""
        return True

    def prune(self, folder: str) -> None:  # noqa: B027
        """Remove `folder` and those below it where they are empty, if there are such things."""

    def spread(self, request: Callable[[_Item], _Answer], items: Iterable[_Item]) -> list[_Answer]:
        """Make a request for each item, as many at once as suits this kind of storage."""
        if self.requests_at_once == 1:
            return list(map(request, items))
        with ThreadPoolExecutor(self.requests_at_once) as threads:
            return list(threads.map(request, items))

    def read_many(self, paths: Iterable[str]) -> list[bytes | None]:
        return self.spread(self.read, paths)

    def write_many(self, contents: Mapping[str, bytes]) -> None:
        """Write files durably. They are synced afterwards, which is several times as fast."""
        self.spread(lambda path: self.write(path, contents[path], durable=False), contents)
        folders = {path.rpartition("/")[0] for path in contents}
        folders |= {str(above) for folder in folders for above in PurePosixPath(folder).parents}
        self.spread(self.sync, [*contents, *folders])

    def check_writable(self, path: str) -> None:
        """Write and delete an empty draft of that file. `gc` knows one that is left behind."""
        probe = f"{path}.{secrets.token_hex(4)}{DRAFT_SUFFIX}"
        self.write(probe, b"")
        self.delete([probe])

    def walk(self, folder: str) -> dict[str, FileInfo]:
        """Return every file below `folder`, by its path from the root."""
        listing = self.list_folder(folder)
        found = {f"{folder}/{name}": info for name, info in listing.files.items()}
        for name in listing.folders:
            found |= self.walk(f"{folder}/{name}")
        return found


class LocalFiles(Files):
    def __init__(self, root: Path) -> None:
        self._root = root
        self.url = str(root)

    def locate(self, path: str) -> str:
        return str(self._root / path)

    def create(self) -> None:
        with self._explained("create", ""):
            self._root.mkdir(parents=True, exist_ok=True)

    def read(self, path: str) -> bytes | None:
        with self._explained("read", path), contextlib.suppress(*_ABSENT):
            return (self._root / path).read_bytes()
        return None

    def exists(self, path: str) -> bool:
        # Since Python 3.14, `is_file` takes a file that may not be looked at for a missing one.
        with self._explained("read", path), contextlib.suppress(*_ABSENT):
            return stat.S_ISREG((self._root / path).stat().st_mode)
        return False

    def may_delete(self, path: str) -> bool:
        target = self._root / path
        with contextlib.suppress(OSError):
            if target.parent.stat().st_mode & stat.S_ISVTX:
                return target.lstat().st_uid == os.geteuid()
        return True

    def write(self, path: str, content: bytes, *, durable: bool = True) -> None:
        target = self._root / path
        with self._explained("write", path):
            self._make_folder(target.parent, durable=durable)
            with draft_of(target, durable=durable) as draft:
                draft.write_bytes(content)
                self._share(draft, 0o644)  # A file is replaced, and never written in place.

    def sync(self, path: str) -> None:
        target = self._root / path
        with self._explained("write", path):
            (sync_folder if target.is_dir() else sync_file)(target)

    def list_folder(self, folder: str) -> Listing:
        listing = Listing({}, [])
        with self._explained("list", folder), contextlib.suppress(*_ABSENT):
            # Links are not followed, so that nothing outside the store is ever deleted.
            for entry in list(os.scandir(self._root / folder)):
                if entry.is_dir(follow_symlinks=False):
                    listing.folders.append(entry.name)
                    continue
                with contextlib.suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    listing.files[entry.name] = FileInfo(status.st_size, status.st_mtime)
        return listing

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            with self._explained("delete", path):
                once_free(partial((self._root / path).unlink, missing_ok=True))
            with contextlib.suppress(OSError):
                for folder in Path(path).parents[:-1]:
                    (self._root / folder).rmdir()

    def prune(self, folder: str) -> None:
        for name in self.list_folder(folder).folders:
            self.prune(f"{folder}/{name}")
        with contextlib.suppress(OSError):
            (self._root / folder).rmdir()

    def _make_folder(self, folder: Path, *, durable: bool) -> None:
        # The root is never made again: if it has gone, as on a lost mount, writes must fail.
        if folder != self._root and not folder.is_dir():
            self._make_folder(folder.parent, durable=durable)
            folder.mkdir(exist_ok=True)
            self._share(folder, 0o777 | stat.S_ISGID | stat.S_ISVTX)
            if durable:
                sync_folder(folder.parent)

    def _share(self, path: Path, bits: int) -> None:
        """Give `path` the permissions of a store that others may write to, whatever the umask."""
        with contextlib.suppress(OSError):
            root = self._root.stat()
            if root.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and os.name == "posix":
                with contextlib.suppress(OSError):
                    os.chown(path, -1, root.st_gid)
                path.chmod(root.st_mode & bits)

    @contextlib.contextmanager
    def _explained(self, action: str, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            kind = StoreError if error.errno in _LASTING_ERRORS else UnavailableError
            cause = error.strerror or error
            raise kind(f"cannot {action} {self.locate(path)}: {cause}") from error
