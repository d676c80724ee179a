"""A project's blob folder, made safe for garbage collection while other pForge processes use it."""

import contextlib
import fcntl
import os
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from pforge.storage.blobs import BlobFolder

HALF_WRITTEN_SECONDS = 3600


class ClaimedBlobs(BlobFolder):
    """A process lists each blob that it uses in a file of claims, and holds a lock on that file until it exits.

    The bytes of ignored files go to a folder outside the project, which `make_aside` gives when it is first needed.
    """

    def __init__(self, path: Path, make_aside: Callable[[], Path] | None = None) -> None:
        super().__init__(path)
        self.is_used = False  # whether this process has stored anything
        self.doubles: set[str] = set()  # blobs that were put aside but also exist in this folder
        self._claims, self._make_aside = path.with_name("claims"), make_aside
        self._claimed: set[str] = set()
        self._aside: BlobFolder | None = None
        self._file: tuple[Path, int] | None = None
        self._lock = threading.RLock()

    def aside(self) -> BlobFolder:
        with self._lock:
            self._aside = self._aside or BlobFolder(self._make_aside() if self._make_aside else self.path)
            return self._aside

    def put_aside(self, data: bytes) -> str:
        if (self.path / (digest := self.aside().put(data))).exists():
            self.doubles.add(digest)
        return digest

    def find(self, digest: str) -> bytes | None:
        data = super().find(digest)
        return self._aside.find(digest) if data is None and self._aside else data

    def touch(self, digest: str) -> bool:
        with self._lock:
            if digest not in self._claimed:
                with self._claims_lock(fcntl.LOCK_SH):
                    os.write(self._own_claims(), f"{digest}\n".encode())
                self._claimed.add(digest)
                self.is_used = True
        return super().touch(digest)

    def release(self, but: Collection[str] = ()) -> None:
        """Give up this process's claims and delete the blobs that it has put aside, except for those in `but`."""
        with self._lock:
            earlier, self._file, self._claimed = self._file, None, set()
            for digest in but:
                self.touch(digest)
            if earlier:  # only now, so that what stays is never unclaimed
                earlier[0].unlink(missing_ok=True)
                os.close(earlier[1])
            if self._aside and self._aside.path != self.path and self._aside.path.is_dir():
                self._aside.collect(but, 0)

    def sizes(self) -> dict[str, int]:
        found = {}
        for item in os.scandir(self.path):
            with contextlib.suppress(FileNotFoundError):
                found[item.name] = item.stat().st_size
        return found

    def clear_out(self, needed: Callable[[set[str]], set[str]]) -> None:
        """Remove the blobs that are neither claimed nor in `needed(claimed)`. New claims wait until this is done."""
        with self._claims_lock(fcntl.LOCK_EX):
            claimed = {digest for file in self._claims.glob("*") for digest in _living_claims(file)}
            for name in set(os.listdir(self.path)) - claimed - needed(claimed):
                with contextlib.suppress(FileNotFoundError):
                    age = time.time() - (self.path / name).stat().st_mtime
                    if not name.startswith(".") or age > HALF_WRITTEN_SECONDS:
                        (self.path / name).unlink()

    def _own_claims(self) -> int:
        if not self._file:
            self._claims.mkdir(exist_ok=True)
            path = self._claims / uuid.uuid4().hex
            self._file = path, os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
            fcntl.flock(self._file[1], fcntl.LOCK_EX)
        return self._file[1]

    @contextlib.contextmanager
    def _claims_lock(self, kind: int) -> Iterator[None]:
        with open(self.path.with_name("claims.lock"), "ab+") as file:
            fcntl.flock(file, kind)
            yield


def _living_claims(path: Path) -> list[str]:
    """A file that can be locked was left by a process that has been killed."""
    with contextlib.suppress(FileNotFoundError), path.open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read().decode().split()
        path.unlink()
    return []
