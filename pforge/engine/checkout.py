"""Keeps this engine's copy of the project equal to a stored tree, whatever the tests did to it.

It runs inside the sandbox, so a link that a candidate planted cannot lead a write outside.
"""

from __future__ import annotations

import contextlib
import functools
import glob
import json
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from . import config


class Entry(NamedTuple):
    kind: str  # "file", "link" or "folder"
    content: str | bytes  # a blob's digest, a link's target, or the bytes themselves
    mode: int


FOLDER = Entry("folder", "", 0o755)


def blob(digest: str) -> bytes:
    return Path(_blob_file(digest)).read_bytes()


def _blob_file(digest: str) -> str:
    usual = os.path.join(config.current().objects, digest)
    return usual if os.path.exists(usual) else os.path.join(config.current().aside, digest)


def stored(digest: str) -> Any:
    """Load a JSON blob. Secrets that the host has masked are put back, if this machine has them."""
    return json.loads(re.sub(rb"\[redacted:([0-9a-f]{8})\]", _unmasked, blob(digest)))


def _unmasked(tag: re.Match[bytes]) -> bytes:
    with contextlib.suppress(FileNotFoundError):
        return Path(config.current().aside, f"redacted-{tag[1].decode()}").read_bytes()
    return tag[0]


class Checkout:
    def __init__(self) -> None:
        self.tree = ""
        self.suites_run = 0
        self.files: dict[str, Entry] = {}
        self._root = config.current().root
        self._linked = set(config.current().linked)
        self._stamps: dict[str, tuple[int, ...]] = {}

    @classmethod
    def as_found(cls, tree: str) -> Checkout:
        """Take over a copy that another process has checked out."""
        checkout = cls()
        checkout.tree, checkout.files = tree, _entries(tree)
        checkout._stamps = {path: _stamp(found) for path, found in checkout._walk("") if path in checkout.files}
        checkout.adopt()
        return checkout

    def switch(self, tree: str) -> None:
        if tree != self.tree:
            wanted = _entries(tree)
            self._stamps = {path: stamp for path, stamp in self._stamps.items() if wanted.get(path) == self.files[path]}
            self.tree, self.files = tree, wanted
        self.restore()

    def restore(self) -> None:
        intact = set()
        for path, found in self._walk(""):
            if path in self.files and self._stamps.get(path) == _stamp(found):
                intact.add(path)
            elif stat.S_ISDIR(found.st_mode) and self._is_folder(path):
                self._set_mode_and_stamp(path)
                intact.add(path)
            else:
                self._remove(path)
        for path in sorted(self.files.keys() - intact):
            self._create(path)

    def adopt(self) -> None:
        """Treat what is on disk now as part of the tree: collection may generate files that the tests need."""
        for path, found in self._walk(""):
            if self._stamps.get(path) == _stamp(found):
                continue
            if stat.S_ISDIR(found.st_mode):
                self.files[path] = Entry("folder", "", stat.S_IMODE(found.st_mode))
            elif stat.S_ISREG(found.st_mode):
                with open(self._full(path), "rb") as file:
                    self.files[path] = Entry("file", file.read(), stat.S_IMODE(found.st_mode))
            else:
                continue
            self._stamps[path] = _stamp(found)

    def read(self, path: str) -> bytes:
        content = self.files[path].content
        return content if isinstance(content, bytes) else blob(content)

    @contextlib.contextmanager
    def holding(self, path: str, data: bytes) -> Iterator[None]:
        """Replace one file's content for the duration of the block."""
        original = self.files[path]
        try:
            self.files[path] = original._replace(content=data)
            self._stamps.pop(path, None)
            self.restore()
            yield
        finally:
            self.files[path] = original
            self._stamps.pop(path, None)
            self.restore()

    def _walk(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        for name in os.listdir(self._full(folder)):
            path = f"{folder}/{name}" if folder else name
            if name != "__pycache__" and path not in self._linked:
                found = os.lstat(self._full(path))
                yield path, found
                if stat.S_ISDIR(found.st_mode) and self._is_folder(path):
                    yield from self._walk(path)

    def _is_folder(self, path: str) -> bool:
        return path in self.files and self.files[path].kind == "folder"

    def _remove(self, path: str) -> None:
        full = self._full(path)
        if os.path.isdir(full) and not os.path.islink(full):
            os.chmod(full, 0o700)
            shutil.rmtree(full, ignore_errors=True)
        else:
            os.unlink(full)

    def _create(self, path: str) -> None:
        entry, full = self.files[path], self._full(path)
        if entry.kind == "folder":
            os.mkdir(full)
        elif entry.kind == "link":
            os.symlink(entry.content, full)
        else:
            with open(full, "wb") as file:
                file.write(self.read(path))
            if path.endswith(".py"):  # bytecode is trusted by size and whole seconds, which a patch may not change
                folder, name = os.path.split(glob.escape(full[: -len("py")]))
                for stale in glob.glob(os.path.join(folder, "__pycache__", "**", f"{name}*.pyc"), recursive=True):
                    os.unlink(stale)
        self._set_mode_and_stamp(path)

    def _set_mode_and_stamp(self, path: str) -> None:
        entry, full = self.files[path], self._full(path)
        if entry.kind != "link":
            os.chmod(full, entry.mode | (0o700 if entry.kind == "folder" else 0))
        self._stamps[path] = _stamp(os.lstat(full))

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}"


def _entries(tree: str) -> dict[str, Entry]:
    """The entries of a tree, less the ignored files that stayed on the machine that sent the project."""
    return _build_outputs() | {
        path: Entry(entry["kind"], entry["content"], entry["mode"])
        for path, entry in stored(tree)["entries"].items()
        if not (entry["ignored"] and entry["kind"] == "file") or os.path.exists(_blob_file(entry["content"]))
    }


@functools.cache
def _build_outputs() -> dict[str, Entry]:
    """The files that the project's build generated, if pForge manages this environment."""
    home = Path(sys.prefix, "pforge-built")
    return {
        str(file.relative_to(home)): Entry("file", file.read_bytes(), 0o755) if file.is_file() else FOLDER
        for file in home.rglob("*")
    }


def _stamp(found: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(found.st_mode):
        return (found.st_mode,)
    return found.st_mode, found.st_size, found.st_mtime_ns
