"""Publishing a dataset's files, and fetching them back checked."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.store.files import Files
from pipeline.store.format import DamagedError, checksum, refuse_newer
from pipeline.store.migrations.files import FORMATS_WITH_SORTED_ROOTS, checked_part_of_root

ROOT = "zarr.json"
REPAIR_ADVICE = "Running its config again makes it good."
_MOST_NAMED = 5


@dataclass(frozen=True)
class Fetched:
    """A dataset's files. `damaged` names those that are missing or not as they were written."""

    location: str
    attributes: dict[str, Any]
    contents: dict[str, bytes]
    damaged: list[str]

    def sound(self) -> dict[str, bytes]:
        """Return the files, or raise `DamagedError` if any is damaged."""
        if self.damaged:
            raise DamagedError(f"{self.damage()} {REPAIR_ADVICE}")
        return self.contents

    def damage(self) -> str:
        named = [
            f"{path} {'fails its checksum' if path in self.contents else 'is missing'}"
            for path in self.damaged[:_MOST_NAMED]
        ]
        if len(self.damaged) > _MOST_NAMED:
            named.append(f"and {len(self.damaged) - _MOST_NAMED} more files are bad")
        return f"The dataset {self.location} is damaged: {', '.join(named)}."


def publish(files: Files, folder: str, contents: Mapping[str, bytes]) -> None:
    """Write chunks, then metadata, and the root last, so that no unfinished part of it opens."""
    parts = {path: content for path, content in contents.items() if path != ROOT}
    root = json.loads(contents[ROOT])
    checksums = {path: checksum(content) for path, content in sorted(parts.items())} | {ROOT: ""}
    attributes = root.pop("attributes") | {"checksums": checksums}
    root = {"attributes": attributes, **root}
    checksums[ROOT] = _root_checksum(json.dumps(root).encode(), attributes)
    for is_metadata in (False, True):
        wave = (path for path in parts if path.endswith(ROOT) == is_metadata)
        files.write_many({f"{folder}/{path}": parts[path] for path in wave})
    files.write(f"{folder}/{ROOT}", json.dumps(root).encode())


def repair(files: Files, folder: str, fetched: Fetched, contents: Mapping[str, bytes]) -> bool:
    """Restore the damaged files in place, if `contents` has the very bytes that were published."""
    recorded = fetched.attributes["checksums"]
    if any(checksum(contents.get(path, b"")) != recorded[path] for path in fetched.damaged):
        return False
    files.write_many({f"{folder}/{path}": contents[path] for path in fetched.damaged})
    return True


def read_root(files: Files, folder: str) -> tuple[bytes, dict[str, Any]]:
    """Return the checked root file, and the attributes in it."""
    location = files.locate(folder)
    content = files.read(f"{folder}/{ROOT}")
    if content is None:
        raise DamagedError(f"The dataset {location} is damaged or unfinished: {ROOT} is missing.")
    try:
        # The attributes come first. What follows them describes every group, and may be huge.
        text = content.decode()
        attributes, _ = json.JSONDecoder().raw_decode(text, text.index("{", 1))
        refuse_newer(attributes["format_version"], f"The dataset {location}")
        if attributes["checksums"][ROOT] == _root_checksum(content, attributes):
            return content, attributes
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise DamagedError(f"The dataset {location} is damaged: {ROOT} fails its checksum.")


def fetch(files: Files, folder: str) -> Fetched:
    root, attributes = read_root(files, folder)
    recorded = {path: each for path, each in attributes["checksums"].items() if path != ROOT}
    if any(".." in path.replace("\\", "/").split("/") for path in recorded):
        raise DamagedError(f"The dataset {files.locate(folder)} names files outside itself.")
    found = files.read_many([f"{folder}/{path}" for path in recorded])
    contents = {path: each for path, each in zip(recorded, found, strict=True) if each is not None}
    damaged = [
        path
        for path in recorded
        if path not in contents or checksum(contents[path]) != recorded[path]
    ]
    return Fetched(files.locate(folder), attributes, contents | {ROOT: root}, damaged)


def recorded_files(files: Files, folder: str) -> set[str] | None:
    """Return the paths that the root lists, even if it was edited, or None if it is lost."""
    with contextlib.suppress(ValueError):
        attributes = _attributes(json.loads(files.read(f"{folder}/{ROOT}") or b""))
        return {ROOT, *attributes["checksums"]} if "checksums" in attributes else set()
    return None


def has_additions(files: Files, folder: str, published: Mapping[str, bytes]) -> bool:
    """Return whether the stored dataset has a variable or attribute that `published` lacks."""
    for path in (each.removeprefix(f"{folder}/") for each in files.walk(folder)):
        if not path.endswith(ROOT):
            continue
        if path not in published:
            return True
        with contextlib.suppress(ValueError):
            found = _attributes(json.loads(files.read(f"{folder}/{path}") or b""))
            if found.keys() - _attributes(json.loads(published[path])).keys() - {"checksums"}:
                return True
    return False


def _attributes(node: object) -> dict[str, Any]:
    attributes = node.get("attributes") if isinstance(node, dict) else None
    if not isinstance(attributes, dict):
        raise ValueError("it describes no array or group")
    return attributes


def _root_checksum(content: bytes, attributes: Mapping[str, Any]) -> str:
    """Return the checksum of the root file, leaving out that checksum itself."""
    if attributes["format_version"] in FORMATS_WITH_SORTED_ROOTS:
        return checksum(checked_part_of_root(content))
    return checksum(content.replace(attributes["checksums"][ROOT].encode(), b""))
