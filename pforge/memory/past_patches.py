"""Patches that have mended a failure before, kept so that they still fit when the file around them has changed."""

from collections.abc import Callable, Sequence

from pforge.records.memory import Passage, PastPatch
from pforge.records.observation import Observation
from pforge.records.patches import Edit
from pforge.records.results import ChangedFile, FixResult
from pforge.snapshots import text_edits
from pforge.storage.store import Store

CONTEXT, LARGEST = 2, 20_000
BYTES = "latin-1"  # it holds any byte as one character


def fingerprint_of(store: Store, result: FixResult) -> str:
    return text_edits.fingerprint((one.path, _sides(store, one)) for one in result.files)


def _sides(store: Store, file: ChangedFile) -> tuple[bytes, bytes]:
    return store.get(file.before), store.get(file.after) if file.after else b""


def remedy_of(store: Store, result: FixResult, tests: Sequence[str]) -> PastPatch | None:
    passages = [
        Passage(
            path=one.path, before=one.before, start=hunk.start, old=hunk.old.decode(BYTES), new=hunk.new.decode(BYTES)
        )
        for one in result.files
        for hunk in reversed(text_edits.hunks(*_sides(store, one), CONTEXT))
    ]
    if sum(len(one.old + one.new) for one in passages) > LARGEST:
        return None
    return PastPatch(
        job=result.job,
        fingerprint=fingerprint_of(store, result),
        tests=sorted(tests),
        passages=passages,
        changes=result.changes,
        confidence=result.confidence,
        rivals=result.rivals,
    )


def known_for(observation: Observation, remedies: Sequence[PastPatch]) -> list[PastPatch]:
    """The newest first. The failure may have spread to tests that were written since."""
    failing = {test.key for test in observation.having("failed")}
    return [one for one in reversed(remedies) if failing.intersection(one.tests)]


def edits_of(remedy: PastPatch, blob_of: Callable[[str], str | None], store: Store) -> list[Edit]:
    """Empty if the code that it changed is no longer there."""
    sides: dict[str, tuple[bytes, bytes]] = {}
    for passage in remedy.passages:
        if not (blob := blob_of(passage.path)):
            return []
        original, data = sides.get(passage.path) or (store.get(blob),) * 2
        old, new = passage.old.encode(BYTES), passage.new.encode(BYTES)
        if blob != passage.before and data.count(old) != 1:
            return []
        start = passage.start if blob == passage.before else data.index(old)
        sides[passage.path] = original, data[:start] + new + data[start + len(old) :]

    def described(edit: Edit) -> Edit:
        change = min(remedy.changes, key=lambda one: (one.path != edit.path, abs(one.line - edit.line)))
        return edit.model_copy(update=change.model_dump(include={"function", "reason", "strategy"}))

    return list(map(described, text_edits.edits_between(sides, "", "")))
