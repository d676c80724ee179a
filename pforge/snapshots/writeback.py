"""The only code that writes to the user's files.

A ledger entry says what is about to happen before it does. If the process is killed between two files, the next
command finds the entry and puts back the files that were already written.
"""

import contextlib
import os
import shutil
import signal
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pforge.errors import PForgeError
from pforge.records.base import Record
from pforge.records.results import ChangedFile
from pforge.storage.files import write_atomically
from pforge.storage.local import LocalStore
from pforge.storage.store import Damaged, digest_of, parse

State = Literal["pending", "applying", "applied", "undoing", "rejected"]


class Decision(Record):
    version: Literal[1] = 1
    job: str
    state: State
    files: list[ChangedFile]
    at: float


def digest_on_disk(root: Path, path: str) -> str | None:
    """None for a path that leaves the project or passes a link."""
    file = root / path
    inside = file.resolve() == file and file.is_relative_to(root)
    return digest_of(file.read_bytes()) if inside and file.is_file() else None


def _decision_in(file: Path) -> Decision:
    try:
        return parse(Decision, file.read_bytes())
    except Damaged:
        remedy = f"Move it away. That patch can then not be undone, but `pforge show {file.stem[:8]}` still prints it."
        raise PForgeError(f"{file} is damaged.", remedy) from None


class Ledger:
    def __init__(self, root: Path, store: LocalStore) -> None:
        self._root, self._store, self._folder = root, store, store.path / "decisions"

    def decisions(self) -> dict[str, Decision]:
        """Oldest first."""
        with self._settled() as decisions:
            return decisions

    def standing(self, files: Sequence[ChangedFile]) -> Literal["before", "after", "changed"]:
        """Which of their two contents the files have now."""
        present = [digest_on_disk(self._root, file.path) for file in files]
        if present == [file.before for file in files]:
            return "before"
        return "after" if present == [file.after for file in files] else "changed"

    def apply(self, job: str, files: Sequence[ChangedFile]) -> bool:
        """False if the files already have the patched contents."""
        with self._settled():
            if self.standing(files) == "after":
                return False
            self._write(job, files, forward=True)
            return True

    def undo(self, job: str) -> Decision:
        with self._settled() as decisions:
            decision = decisions.get(job)
            if decision is None or decision.state != "applied":
                raise PForgeError(f"The patch {job[:8]} is not applied, so there is nothing to undo.")
            if self.standing(decision.files) == "before":
                self._note(job, "pending", decision.files)
            else:
                self._write(job, decision.files, forward=False)
            return decision

    def reject(self, job: str, files: Sequence[ChangedFile]) -> None:
        with self._settled() as decisions:
            if job in decisions and decisions[job].state == "applied":
                raise PForgeError(f"The patch {job[:8]} is applied.", f"Take it back with `pforge undo {job[:8]}`.")
            self._note(job, "rejected", files)

    @contextlib.contextmanager
    def _settled(self) -> Iterator[dict[str, Decision]]:
        """Takes the lock, and first rolls back any write that was interrupted."""
        with self._store.exclusively():
            for decision in self._read().values():
                if decision.state in ("applying", "undoing"):
                    self._roll_back(decision.job, decision.files, forward=decision.state == "applying")
            yield self._read()

    def _read(self) -> dict[str, Decision]:
        decisions = map(_decision_in, self._folder.glob("*.json"))
        return {decision.job: decision for decision in sorted(decisions, key=lambda decision: decision.at)}

    def _write(self, job: str, files: Sequence[ChangedFile], forward: bool) -> None:
        for file in files:
            target, old = self._root / file.path, file.before if forward else file.after
            is_taken = old is None and (os.path.lexists(target) or target.resolve() != target)
            if is_taken or digest_on_disk(self._root, file.path) != old:
                by_hand = f"`pforge show {job[:8]}` prints the patch, to take back by hand."
                since, remedy = ("proven", "Run `pforge fix` again.") if forward else ("applied", by_hand)
                cause = f"{file.path} has changed since the patch was {since}, so nothing was written."
                raise PForgeError(cause, remedy)
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        try:
            self._note(job, "applying" if forward else "undoing", files)
            self._replace(files, forward)
            self._note(job, "applied" if forward else "pending", files)
        except OSError as error:
            self._roll_back(job, files, forward)
            cause = f"{', '.join(file.path for file in files[:3])} cannot be written: {error.strerror}."
            raise PForgeError(cause, "The project is as it was.") from None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def _roll_back(self, job: str, files: Sequence[ChangedFile], forward: bool) -> None:
        if self.standing(files) == ("after" if forward else "before"):  # only the last ledger entry is missing
            forward = not forward
        else:
            new = {file.path: file.after if forward else file.before for file in files}
            written = [file for file in files if digest_on_disk(self._root, file.path) == new[file.path]]
            self._replace(written, not forward)
        for staged in filter(Path.exists, (self._stage(file.path) for file in files)):
            staged.unlink()
        self._note(job, "pending" if forward else "applied", files)

    def _replace(self, files: Sequence[ChangedFile], forward: bool) -> None:
        contents = {file.path: file.after if forward else file.before for file in files}
        for file in files:
            target, staged = self._root / file.path, self._stage(file.path)
            if (digest := contents[file.path]) is None:
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(staged, self._store.get(digest), durable=True)
            if None in (file.before, file.after):
                staged.chmod(file.mode)
                continue
            found = target.stat()
            with contextlib.suppress(PermissionError):
                os.chown(staged, found.st_uid, found.st_gid)
            shutil.copystat(target, staged)
            # Python trusts bytecode while size and whole second stay, and many patches keep the size.
            moment = time.time()
            os.utime(staged, (moment, moment + (int(moment) == int(found.st_mtime))))
        for path, digest in contents.items():
            if digest:
                os.replace(self._stage(path), self._root / path)
            else:
                (self._root / path).unlink()

    def _stage(self, path: str) -> Path:
        """Where the new content waits: out of the user's sight, unless renaming from there is impossible."""
        folder = (self._root / path).parent
        # Two mounts of one disk have the same device, and still no rename crosses them.
        same_disk = not folder.exists() or folder.stat().st_dev == self._store.path.stat().st_dev
        is_near = same_disk and self._store.path.is_relative_to(self._root)
        return (self._store.path if is_near else folder) / f".staged-{digest_of(os.fsencode(path))[:16]}"

    def _note(self, job: str, state: State, files: Sequence[ChangedFile]) -> None:
        self._folder.mkdir(exist_ok=True)
        decision = Decision(job=job, state=state, files=list(files), at=time.time())
        write_atomically(self._folder / f"{job}.json", decision.model_dump_json().encode(), durable=True)
