"""A store's file operations on S3, with the usual AWS settings."""

import contextlib
import re
from collections.abc import Iterable, Iterator

import s3fs
from botocore.exceptions import NoCredentialsError

from pipeline.store.files import FileInfo, Files, Listing, UnavailableError

_USER_AND_PASSWORD = re.compile(r"(?<=//)[^/\s]*@")


class S3Files(Files):
    requests_at_once = 16

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        # Listings must be fresh, and a dead server must be noticed in seconds.
        self._s3 = s3fs.S3FileSystem(
            use_listings_cache=False,
            skip_instance_cache=True,
            config_kwargs={
                "retries": {"mode": "standard", "max_attempts": 2},
                "max_pool_connections": self.requests_at_once,
            },
        )
        self._s3.retries = 2

    def locate(self, path: str) -> str:
        return f"{self.url}/{path}".rstrip("/")

    def create(self) -> None:
        """A prefix needs no making, and a bucket is its owner's to make."""

    def read(self, path: str) -> bytes | None:
        with self._explained("read", path), contextlib.suppress(FileNotFoundError):
            return bytes(self._s3.cat_file(self.locate(path)))
        return None

    def exists(self, path: str) -> bool:
        with self._explained("read", path), contextlib.suppress(FileNotFoundError):
            return bool(self._s3.info(self.locate(path))["type"] == "file")
        return False

    def write(self, path: str, content: bytes) -> None:
        with self._explained("write", path):
            self._s3.pipe_file(self.locate(path), content)

    def list_folder(self, folder: str) -> Listing:
        listing = Listing({}, [])
        with self._explained("list", folder), contextlib.suppress(FileNotFoundError):
            for entry in self._s3.ls(self.locate(folder), detail=True):
                name = entry["name"].rpartition("/")[2]
                if entry["type"] == "directory":
                    listing.folders.append(name)
                elif name:
                    modified = entry["LastModified"].timestamp()
                    listing.files[name] = FileInfo(entry["size"], modified)
        return listing

    def delete(self, paths: Iterable[str]) -> None:
        # One by one and in order: callers rely on the order, and `rm` would expand wildcards.
        for path in paths:
            with self._explained("delete", path), contextlib.suppress(FileNotFoundError):
                self._s3.rm_file(self.locate(path))

    @contextlib.contextmanager
    def _explained(self, action: str, path: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # s3fs, botocore and aiohttp share no narrower base
            cause = _USER_AND_PASSWORD.sub("", str(error) or type(error).__name__)
            if isinstance(error, NoCredentialsError):
                cause += ". Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            elif isinstance(error, PermissionError):
                cause += ". Check the credentials, and that they may use this bucket."
            # Not chained: the original may quote an endpoint's password.
            raise UnavailableError(f"cannot {action} {self.locate(path)}: {cause}") from None
