"""Stores proven patches with the lines around them, so that they still apply when the rest of a file has changed."""

from collections.abc import Callable, Sequence

from pforge.records.memory import Passage, PastPatch
from pforge.records.observation import Observation
from pforge.records.patches import Edit
from pforge.records.results import ChangedFile, FixResult
from pforge.snapshots import text_edits
from pforge.storage.store import Store

CONTEXT, LARGEST = 2, 20_000
BYTES = "latin-1"  # this encoding maps every byte to one character


def fingerprint_of(store: Store, result: FixResult) -> str:
    return text_edits.fingerprint((file.path, _sides(store, file)) for file in result.files)


def _sides(store: Store, file: ChangedFile) -> tuple[bytes, bytes]:
    return store.get(file.before) if file.before else b"", store.get(file.after) if file.after else b""


def past_patch_of(store: Store, result: FixResult, tests: Sequence[str]) -> PastPatch | None:
    """None for a patch that adds a file, or is too large to keep."""
    passages = []
    for file in result.files:
        if file.before is None:
            return None
        for hunk in reversed(text_edits.hunks(*_sides(store, file), CONTEXT)):
            old, new = hunk.old.decode(BYTES), hunk.new.decode(BYTES)
            passages.append(Passage(path=file.path, before=file.before, start=hunk.start, old=old, new=new))
    if sum(len(passage.old + passage.new) for passage in passages) > LARGEST:
        return None
    return PastPatch(
        job=result.job,
        fingerprint=fingerprint_of(store, result),
        tests=sorted(tests),
        passages=passages,
        changes=result.changes,
        confidence=result.confidence,
        rivals=result.rivals,
        scrutinized=True,
    )


def known_for(observation: Observation, patches: Sequence[PastPatch]) -> list[PastPatch]:
    """The patches that mended any test that fails now, newest first. Newer tests may fail for the same reason."""
    failing = {test.key for test in observation.having("failed")}
    return [patch for patch in reversed(patches) if patch.scrutinized and failing.intersection(patch.tests)]


def edits_of(patch: PastPatch, blob_of: Callable[[str], str | None], store: Store) -> list[Edit]:
    """The patch as edits to the present files, or none if the code that it changed is no longer there."""
    sides: dict[str, tuple[bytes, bytes]] = {}
    for passage in patch.passages:
        if not (blob := blob_of(passage.path)):
            return []
        original, data = sides.get(passage.path) or (store.get(blob),) * 2
        old, new = passage.old.encode(BYTES), passage.new.encode(BYTES)
        if blob != passage.before and data.count(old) != 1:
            return []
        start = passage.start if blob == passage.before else data.index(old)
        sides[passage.path] = original, data[:start] + new + data[start + len(old) :]

    def described(edit: Edit) -> Edit:
        change = min(patch.changes, key=lambda known: (known.path != edit.path, abs(known.line - edit.line)))
        return edit.model_copy(update=change.model_dump(include={"function", "reason", "strategy"}))

    return list(map(described, text_edits.edits_between(sides, "", "")))
