"""The proof as it is stored: the tree, the patch, the environment, and what the tests did without it and with it."""

import base64
import json
from collections.abc import Sequence
from typing import Literal, Self

from pforge.messaging.amp import SpecChecked
from pforge.proof import diff
from pforge.records.base import Record
from pforge.records.conditions import Conditions
from pforge.records.environment import Environment
from pforge.records.patches import TEST_CLEAN_UP
from pforge.records.redaction import Text
from pforge.records.request import Goal, Request
from pforge.records.results import ChangedFile
from pforge.records.runs import Run
from pforge.snapshots.tree import Tree
from pforge.storage.store import Store, digest_of, load


class Splice(Record):
    """An edit that can be made and undone. `old` and `new` are in base64."""

    path: str
    start: int
    old: str
    new: str
    removes: bool = False  # the file is deleted

    def applied_to(self, data: bytes, *, backwards: bool = False) -> bytes:
        old, new = (base64.b64decode(side) for side in ((self.new, self.old) if backwards else (self.old, self.new)))
        return data[: self.start] + new + data[self.start + len(old) :]


class Claim(Record):
    key: str
    id: Text


class Proof(Record):
    version: Literal[1] = 1
    job: str
    goal: Goal
    diff: str
    splices: list[Splice]  # in the order in which they were made
    files: list[ChangedFile]
    revert: Literal["committed", "uncommitted"] | None
    environment: Environment
    pytest_args: list[str]  # any narrowing of the suite
    with_docs: bool  # the examples in the documents counted as tests
    checks: list[Text]  # those beside the tests that are no worse with the patch
    hash_seed: str
    conditions: Conditions | None = None
    mended: list[Claim]
    failing: list[Claim]
    flaky: list[Claim]
    passed: int
    complete: bool
    outcomes: dict[str, str]  # of every test, with the patch
    tree: dict[str, str]  # the digest of every file that git does not ignore, without the patch
    seal: str = ""

    def sealed(self) -> Self:
        left_out = {"seal"} if self.conditions else {"seal", "conditions"}  # stored proofs may lack that field
        content = json.dumps(self.model_dump(mode="json", exclude=left_out), sort_keys=True)
        return self.model_copy(update={"seal": digest_of(content.encode())})


def manifest(tree: Tree) -> dict[str, str]:
    return {path: tree.entries[path].content for path in sorted(tree.files())}


def readable_diff(store: Store, files: Sequence[ChangedFile]) -> str:
    return "".join(diff.readable(file.path, *contents(store, file), file.mode) for file in files)


def exact_diff(store: Store, files: Sequence[ChangedFile]) -> bytes:
    return b"".join(diff.unified(file.path, *contents(store, file), file.mode) for file in files)


def contents(store: Store, file: ChangedFile) -> tuple[bytes | None, bytes | None]:
    return store.get(file.before) if file.before else None, store.get(file.after) if file.after else None


def changed_files(before: Tree, after: Tree) -> list[ChangedFile]:
    """Only a deleted file keeps its mode, for undoing. The modes of other files may differ between checkouts."""
    sides = ((path, before.blob(path), after.blob(path)) for path in before.differences(after))
    return [
        ChangedFile(path=path, before=old, after=new, mode=0o644 if new else before.entries[path].mode)
        for path, old, new in sides
    ]


def write_proof(store: Store, job: str, request: Request, first: Run, patches: Sequence[SpecChecked]) -> Proof:
    original = tree = Tree.load(store, request.tree)
    splices = []
    for edit in (edit for check in patches for edit in check.patch.edits):
        old = base64.b64encode(tree.read(store, edit.path)[edit.start : edit.end]).decode()
        splices.append(Splice(path=edit.path, start=edit.start, old=old, new=edit.data, removes=edit.removes))
        tree = tree.edited(store, edit)
    verdict, files = patches[-1].verdict, changed_files(original, tree)
    last = load(store, Run, verdict.run)
    mended = {key for patch in patches for key in patch.verdict.mended}
    flaky = {key for patch in patches for key in patch.verdict.flaky}
    reverts = [revert.uncommitted for patch in patches for revert in patch.verdict.reverts]
    return Proof(
        job=job,
        goal="update" if patches[0].patch.edit.strategy == TEST_CLEAN_UP else request.goal,
        diff=readable_diff(store, files),
        splices=splices,
        files=files,
        revert="uncommitted" if any(reverts) else "committed" if reverts else None,
        environment=patches[-1].environment,
        pytest_args=request.pytest_args,
        with_docs=request.settings.mend_docs,
        checks=verdict.conformity.checked,
        hash_seed=verdict.hash_seed,
        conditions=request.conditions,
        mended=[Claim(key=test.key, id=test.id) for test in first.having("failed") if test.key in mended],
        failing=[Claim(key=test.key, id=test.id) for test in last.tests if test.key in verdict.remaining],
        flaky=[Claim(key=test.key, id=test.id) for test in last.tests if test.key in flaky],
        passed=sum(test.key not in flaky for test in last.having("passed")),
        complete=verdict.complete,
        outcomes={test.key: test.status for test in last.tests},
        tree=manifest(original),
    ).sealed()
