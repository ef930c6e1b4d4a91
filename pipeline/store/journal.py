"""The journal: finished work, in immutable objects that each hold many cells' records.

An object's name gives a prefix of all the cell keys in it. New work has the empty prefix, and
compaction moves it down to longer ones, so a reader fetches little however large the store grows.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

import msgpack

from pipeline.store.entries import tidy
from pipeline.store.files import Files
from pipeline.store.format import checksum

FOLDER = ".journal"
OBJECT_NAME = re.compile(r"k(?P<prefix>[0-9a-f]*)-(?P<checksum>[0-9a-f]{16})-[0-9a-f]{8}\.tally")

_LONGEST_PREFIX = 4
_MOST_OBJECTS_PER_PREFIX = 16
_MOST_BYTES_PER_PREFIX = 2 << 20

Records = dict[str, bytes]
"""Records by cell key."""


class _GoneError(Exception):
    """An object was compacted away between listing and reading."""


class Journal:
    def __init__(self, files: Files, on_damage: Callable[[str], None]) -> None:
        """`on_damage` is told of each damaged object once. Such an object is then passed over."""
        self._files = files
        self._on_damage = on_damage
        self.damaged: set[str] = set()

    def append(self, records: Mapping[str, bytes], prefix: str = "") -> None:
        content = msgpack.packb(records)
        # The random part makes every write a new object, which no compaction has read yet.
        name = f"k{prefix}-{checksum(content)}-{secrets.token_hex(4)}.tally"
        self._files.write(f"{FOLDER}/{name}", content)

    def read(self, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Each key with its record (maybe empty), in key order, holding few objects at a time."""
        objects = self.objects()
        loaded: dict[str, Records] = {}
        for key in sorted(keys):
            prefixes = [key[:length] for length in range(_LONGEST_PREFIX + 1)]
            while True:
                try:
                    loaded = {
                        prefix: loaded[prefix] if prefix in loaded else self._load(objects[prefix])
                        for prefix in prefixes
                        if prefix in objects
                    }
                    break
                except _GoneError:
                    objects, loaded = self.objects(), {}
            yield key, b"".join(records.get(key, b"") for records in loaded.values())

    def objects(self) -> dict[str, dict[str, int]]:
        """For each prefix, the paths and sizes of its objects."""
        objects: dict[str, dict[str, int]] = defaultdict(dict)
        for name, info in self._files.list_folder(FOLDER).files.items():
            path = f"{FOLDER}/{name}"
            if (match := OBJECT_NAME.fullmatch(name)) and path not in self.damaged:
                objects[match["prefix"]][path] = info.size
        return dict(objects)

    def compact(self) -> None:
        """Merge the objects of crowded prefixes. Safe beside any other reader or writer."""
        for prefix, objects in self.objects().items():
            too_large = sum(objects.values()) > _MOST_BYTES_PER_PREFIX
            if len(objects) > _MOST_OBJECTS_PER_PREFIX or (too_large and self._splits(prefix)):
                self.rewrite(prefix, objects, self.merged(objects))

    def merged(self, paths: Iterable[str]) -> Records | None:
        """All that these objects hold, tidied; None if another process has compacted them."""
        try:
            return {key: tidy(record) for key, record in self._load(paths).items()}
        except _GoneError:
            return None

    def rewrite(self, prefix: str, paths: Iterable[str], records: Records | None) -> None:
        """Put `records` in the place of the objects they came from: write first, then delete."""
        if records is None:
            return
        too_large = sum(map(len, records.values())) > _MOST_BYTES_PER_PREFIX // 2
        length = len(prefix) + (too_large and self._splits(prefix))
        parts: dict[str, Records] = defaultdict(dict)
        for key, record in records.items():
            parts[key[:length]][key] = record
        for part_prefix, part in parts.items():
            self.append(part, part_prefix)
        self._files.delete(path for path in paths if path not in self.damaged)

    def discard_damaged(self) -> None:
        self._files.delete(self.damaged)

    @staticmethod
    def _splits(prefix: str) -> bool:
        return len(prefix) < _LONGEST_PREFIX

    def _load(self, paths: Iterable[str]) -> Records:
        paths = list(paths)
        pieces: dict[str, list[bytes]] = defaultdict(list)
        for path, content in zip(paths, self._files.read_many(paths), strict=True):
            for key, record in self._checked(path, content).items():
                pieces[key].append(record)
        return {key: b"".join(records) for key, records in pieces.items()}

    def _checked(self, path: str, content: bytes | None) -> Records:
        if content is None and path.rpartition("/")[2] not in self._files.list_folder(FOLDER).files:
            raise _GoneError
        if content is not None and f"-{checksum(content)}-" in path:
            records: Records = msgpack.unpackb(content)
            return records
        if path not in self.damaged:
            self.damaged.add(path)
            self._on_damage(f"The journal object {self._files.locate(path)} is damaged.")
        return {}
