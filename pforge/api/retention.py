"""Keeps a project's cache folder small. Proposals, the means to undo, proofs and memory all stay."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pforge.errors import PForgeError
from pforge.memory.past_jobs import last_green
from pforge.messaging.amp import Entry, JobClosed, JobOpened
from pforge.orchestrator.journal import Journal
from pforge.orchestrator.references import blobs_of, trees_of
from pforge.records.results import FixResult
from pforge.snapshots.snapshot import files_by_kind
from pforge.snapshots.tree import Tree
from pforge.snapshots.writeback import Ledger
from pforge.storage.local import LocalStore
from pforge.storage.store import Damaged, load, parse

LISTED_JOBS = 200  # an older job is kept only if it has a patch
# The latest jobs are kept whole, so that they can be replayed. All but the very last must fit in WHOLE_BYTES.
WHOLE_JOBS, WHOLE_BYTES = 20, 32 << 20


def clear_out(root: Path, store: LocalStore, ledger: Ledger) -> None:
    """Delete the blobs that nothing needs. Blobs that a running command has stored are claimed, and stay."""
    sources, ignored = files_by_kind(root, store.path)
    files = [file for decision in ledger.decisions().values() for file in decision.files]  # they outlast the journal
    decided = {blob for file in files for blob in (file.before, file.after) if blob}
    store.blobs.clear_out(lambda claimed: decided | _Retained(root, store, sources, ignored).blobs(claimed))
    store.note_cleared()


def holds_ignored(store: LocalStore) -> bool:
    """Whether a file that the last job found ignored is stored as it was in the job before, or in a review's base."""
    trees = []
    for job in store.jobs()[-2:]:
        with contextlib.suppress(PForgeError):
            trees += trees_of(store, Journal(store).state(job))
    ignored = {path for tree in trees for path, entry in tree.entries.items() if entry.ignored}
    earlier = {tree.entries[path].content for tree in trees for path in ignored.intersection(tree.files())}
    return any((store.blobs.path / digest).exists() for digest in earlier)


class _Retained:
    def __init__(self, root: Path, store: LocalStore, sources: set[str], ignored: set[str]) -> None:
        self._root, self._store, self._sources, self._ignored = root, store, sources, ignored

    def blobs(self, claimed: set[str]) -> set[str]:
        """The digests to keep. Jobs that are too old are deleted on the way."""
        store, sizes, needed, room = self._store, self._store.blobs.sizes(), set[str](), WHOLE_BYTES
        for age, job in enumerate(reversed(store.jobs())):
            with contextlib.suppress(Damaged):  # such a job cannot be shown either
                opened, closed = self._first_and_last(job)
                if opened and not closed and opened.request in claimed:  # it is running
                    needed |= self._whole(job, with_data=True)
                elif age >= LISTED_JOBS and not (closed and closed.patch):
                    store.forget(job)
                    continue
                elif age < WHOLE_JOBS and room > 0:
                    more = self._whole(job, with_data=age == 0) - needed
                    room -= sum(sizes.get(digest, 0) for digest in more) if age else 0
                    needed |= more if room > 0 else set()
                needed.update(self._to_show(closed) if closed else ())
        if green := last_green(store, str(self._root)):
            with contextlib.suppress(PForgeError):
                needed |= {green, *self._contents(Tree.load(store, green), with_data=False)}
        return needed

    def _first_and_last(self, job: str) -> tuple[JobOpened | None, JobClosed | None]:
        texts = (text for text in self._store.entries(job) if '"JOB.OPENED"' in text or '"JOB.CLOSED"' in text)
        messages = [envelope.payload for text in texts for envelope in parse(Entry, text).messages]
        return (
            next((message for message in messages if isinstance(message, JobOpened)), None),
            next((message for message in messages if isinstance(message, JobClosed)), None),
        )

    def _to_show(self, closed: JobClosed) -> Iterator[str]:
        yield from (closed.result, closed.proof, closed.patch)
        if closed.patch and self._store.blobs.find(closed.result):
            for file in load(self._store, FixResult, closed.result).files:
                yield from filter(None, (file.before, file.after))

    def _whole(self, job: str, with_data: bool) -> set[str]:
        """The blobs for a replay. Data files are kept for the last job only, as the next would store them again."""
        store, state = self._store, Journal(self._store).state(job)
        with contextlib.suppress(PForgeError):  # a job that has lost blobs has no use for the rest
            trees = trees_of(store, state)
            files = {blob for tree in trees for blob in tree.blobs()}
            wanted = {blob for tree in trees for blob in self._contents(tree, with_data)}
            return blobs_of(store, state) - (files - wanted)
        return set()

    def _contents(self, tree: Tree, with_data: bool) -> Iterator[str]:
        """A file that is ignored today may not have been when it was stored."""
        for path in tree.files():
            if (path.endswith(".py") and path not in self._ignored) or (with_data and path in self._sources):
                yield tree.entries[path].content
