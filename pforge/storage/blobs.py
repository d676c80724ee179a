"""Blobs as files in one folder, each under its digest. Engines read them there."""

import contextlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

from pforge.storage.files import write_atomically
from pforge.storage.store import digest_of


class BlobFolder:
    """A file's mtime is the time of its last use, so that a blob which is in use again is not collected."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, data: bytes) -> str:
        digest = digest_of(data)
        if not self.touch(digest) or (self.path / digest).read_bytes() != data:
            write_atomically(self.path / digest, data)
        return digest

    def aside(self) -> "BlobFolder":
        """The folder for secrets and git-ignored files. A folder outside any project can hold them itself."""
        return self

    def put_aside(self, data: bytes) -> str:
        return self.aside().put(data)

    def find(self, digest: str) -> bytes | None:
        """None if the blob is missing or damaged."""
        with contextlib.suppress(FileNotFoundError):
            if digest_of(data := (self.path / digest).read_bytes()) == digest:
                return data
        return None

    def touch(self, digest: str) -> bool:
        """Mark a blob as used, and return whether it exists."""
        try:
            os.utime(f"{self.path}/{digest}")
        except FileNotFoundError:
            return False
        return True

    def collect(self, keep: Iterable[str], seconds: float) -> int:
        """Remove the blobs that are not in `keep` and have been unused for `seconds`. Returns their number."""
        removed = 0
        for name in set(os.listdir(self.path)).difference(keep):
            with contextlib.suppress(FileNotFoundError):
                if (self.path / name).stat().st_mtime <= time.time() - seconds:
                    (self.path / name).unlink()
                    removed += 1
        return removed
