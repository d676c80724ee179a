"""Gives access to the files of the checked-out tree, and parses each only once."""

from __future__ import annotations

from ..checkout import Checkout, blob
from .source import Source


class Project:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._sources: dict[tuple[str, str | bytes], Source | None] = {}

    @property
    def python_files(self) -> list[str]:
        return [path for path, entry in self.checkout.files.items() if path.endswith(".py") and entry.kind == "file"]

    def source(self, path: str, digest: str | None = None) -> Source | None:
        """The file as it is, or as a stored blob has it. None if it is missing or cannot be decoded."""
        entry = self.checkout.files.get(path)
        if digest is None and (entry is None or entry.kind != "file"):
            return None
        key = path, digest or self.checkout.files[path].content
        if key not in self._sources:
            try:
                self._sources[key] = Source(path, blob(digest) if digest else self.checkout.read(path))
            except (SyntaxError, UnicodeError):
                self._sources[key] = None
        return self._sources[key]

    def module_name(self, path: str) -> str:
        """The dotted name under which a file is most likely imported."""
        parts = path.removesuffix(".py").split("/")
        files = self.checkout.files
        packages = [depth for depth in range(1, len(parts)) if "/".join([*parts[:depth], "__init__.py"]) in files]
        start = packages[0] - 1 if packages else int(parts[0] in ("src", "lib") and len(parts) > 1)
        return ".".join(part for part in parts[start:] if part != "__init__")
