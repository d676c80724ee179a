"""A tree: the files of a project at one moment, with their contents in the CAS."""

import json
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, Self

from pforge.records.patches import Edit
from pforge.storage.store import Sink, Store


class Entry(NamedTuple):
    kind: Literal["file", "link", "folder"]
    content: str  # a blob's digest, or a link's target
    mode: int
    ignored: bool


class Tree(NamedTuple):
    entries: Mapping[str, Entry]
    linked: Sequence[str]  # too bulky to copy, so engines read them in place

    @classmethod
    def load(cls, store: Store, digest: str) -> Self:
        stored = json.loads(store.get(digest))
        return cls({path: Entry(**entry) for path, entry in stored["entries"].items()}, stored["linked"])

    def save(self, store: Sink) -> str:
        entries = {path: entry._asdict() for path, entry in self.entries.items()}
        return store.put(json.dumps({"version": 1, "entries": entries, "linked": self.linked}, sort_keys=True).encode())

    def blobs(self, without: Iterable[str] = ()) -> list[str]:
        paths = self.entries.keys() - without
        return [self.entries[path].content for path in paths if self.entries[path].kind == "file"]

    def blob(self, path: str) -> str | None:
        entry = self.entries.get(path)
        return entry.content if entry and entry.kind == "file" else None

    def files(self) -> list[str]:
        """The files that git does not ignore."""
        return [path for path, entry in self.entries.items() if entry.kind == "file" and not entry.ignored]

    def taking(self, source: "Tree", paths: Iterable[str]) -> Self:
        """A copy in which these paths are as in the source tree. Those that the source lacks are removed."""
        wanted = set(paths)
        kept = {path: entry for path, entry in self.entries.items() if path not in wanted}
        taken = {path: source.entries[path] for path in wanted & source.entries.keys()}
        return self._replace(entries=kept | taken).with_folders()

    def with_folders(self) -> Self:
        """Adds the folders that the files need. Such a folder replaces a file of the same name."""
        needed = {str(folder) for path in self.entries for folder in PurePosixPath(path).parents[:-1]}
        missing = (path for path in needed if path not in self.entries or self.entries[path].kind != "folder")
        return self._replace(entries={**self.entries, **dict.fromkeys(missing, Entry("folder", "", 0o755, False))})

    def with_file(self, path: str, digest: str) -> Self:
        """The file keeps its mode, if the tree has it already."""
        entry = self.entries.get(path, Entry("file", "", 0o644, False))
        return self._replace(entries={**self.entries, path: entry._replace(content=digest)})

    def read(self, store: Store, path: str) -> bytes:
        """A file that the tree lacks is empty."""
        return store.get(self.entries[path].content) if path in self.entries else b""

    def edited(self, store: Store, edit: Edit) -> Self:
        if edit.removes:
            return self.taking(Tree({}, []), [edit.path])
        return self.with_file(edit.path, store.put(edit.applied_to(self.read(store, edit.path))))

    def differences(self, other: "Tree") -> list[str]:
        paths = self.entries.keys() | other.entries.keys()
        return sorted(path for path in paths if self.entries.get(path) != other.entries.get(path))

    def differing_blobs(self, other: "Tree") -> dict[str, str]:
        """This tree's digest of each of its files that is otherwise in the other."""
        return {path: self.entries[path].content for path in self.differences(other) if path in self.entries}


def matches(path: str, patterns: Sequence[str]) -> bool:
    """Whether a glob of the settings names the file, or a folder around it."""
    names = [path, *map(str, PurePosixPath(path).parents)]
    return any(fnmatchcase(name, pattern.removeprefix("./").rstrip("/")) for name in names for pattern in patterns)
