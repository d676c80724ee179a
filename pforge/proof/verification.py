"""Runs a proof again. Nothing in it is taken on trust: the seal only tells an altered proof from a false one."""

import binascii
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from pforge.errors import PForgeError
from pforge.limits import read_file
from pforge.proof.document import Proof, Splice, changed_files, manifest, readable_diff
from pforge.records.base import Record
from pforge.records.observation import Observation
from pforge.records.redaction import Text
from pforge.records.results import ChangedFile
from pforge.sandbox.process import Progress
from pforge.sandbox.workspace import Workspace
from pforge.snapshots.tree import Entry, Tree
from pforge.storage.store import Store, save
from pforge.tidy.check import examine_tidying
from pforge.updates.check import examine_update
from pforge.validation.blockers import check_run
from pforge.validation.observing import observe
from pforge.validation.patch_check import FOREVER, check_patch
from pforge.validation.protection import editable

# A new file of these kinds can change what the tests do. A saved patch or a log cannot make it another tree.
CODE = (".py", ".pth", ".ini", ".cfg", ".toml")


class Verification(Record):
    version: Literal[1] = 1
    job: str | None = None
    holds: bool
    problems: list[Text] = []
    applied: bool = False  # the tree on disk already has the patch
    mended: int = 0
    failing: int = 0


class Rejected(Exception):
    """The proof does not hold, and no test has to run to see that."""


def read_proof(file: Path) -> Proof:
    try:
        proof = Proof.model_validate_json(read_file(file).decode("utf-8-sig"))
    except OSError as error:
        raise PForgeError(f"{file} cannot be read: {error.strerror}.", "Name a proof's file, or a job.") from None
    except (ValidationError, UnicodeError) as error:
        problem = error.errors()[0] if isinstance(error, ValidationError) else None
        if problem and problem["loc"] == ("version",) and problem["type"] != "missing":
            raise PForgeError(f"{file} has a format that this pForge does not know.", "Upgrade pForge.") from None
        raise Rejected(f"{file} is not a proof, or has been altered.") from None
    if proof.sealed() != proof:
        raise Rejected("The proof has been altered: its seal does not match its contents.")
    return proof


def trees_of(proof: Proof, present: Tree, store: Store) -> tuple[Tree, Tree]:
    """The trees without and with the patch. The tree on disk must be one of the two."""
    found = manifest(present)
    applied = all(found.get(file.path) == file.after for file in proof.files)
    expected = {**proof.tree, **{file.path: file.after for file in proof.files if applied}}
    differing = [path for path, digest in expected.items() if present.blob(path) != digest]
    differing += [path for path in found if path not in expected and path.endswith(CODE)]
    if differing:
        more = f" and {len(differing) - 3} more" if len(differing) > 3 else ""
        raise Rejected(f"The proof is for another tree. This one differs in {', '.join(differing[:3])}{more}.")
    counterpart = present
    try:
        for splice in reversed(proof.splices) if applied else proof.splices:
            counterpart = _spliced(counterpart, splice, proof, store, backwards=applied)
        before, after = (counterpart, present) if applied else (present, counterpart)
        digests_agree = _sides(changed_files(before, after)) == _sides(proof.files)
        if digests_agree and readable_diff(store, proof.files) == proof.diff:
            return before, after
    except (KeyError, binascii.Error, UnicodeError, SyntaxError):
        pass
    raise Rejected("The proof has been altered: its diff, its edits and its digests do not agree.")


def _sides(files: list[ChangedFile]) -> list[tuple[str, str | None, str | None]]:
    return [(file.path, file.before, file.after) for file in files]


def _spliced(tree: Tree, splice: Splice, proof: Proof, store: Store, *, backwards: bool) -> Tree:
    if {"", ".", ".."}.intersection(splice.path.split("/")):
        raise KeyError(splice.path)
    if not splice.removes:
        data = splice.applied_to(tree.read(store, splice.path), backwards=backwards)
        if data or not any(file.path == splice.path and file.before is None for file in proof.files):
            return tree.with_file(splice.path, store.put(data))
    if not (splice.removes and backwards):  # a deletion, or a new file that is taken back
        return tree.taking(Tree({}, []), [splice.path])
    mode = {file.path: file.mode for file in proof.files}[splice.path]
    entry = Entry("file", store.put(splice.applied_to(b"", backwards=True)), mode, False)
    return tree.taking(Tree({splice.path: entry}, []), [splice.path])


def rerun(proof: Proof, workspace: Workspace, before: Tree, after: Tree, progress: Progress) -> Verification:
    store, applied = workspace.store, workspace.request.tree == after.save(workspace.store)
    parent, tree = before.save(store), after.save(store)
    workspace = replace(workspace, request=workspace.request.model_copy(update={"tree": parent}))
    with workspace.engine(parent) as engine:
        observation = Observation(**dict(observe(engine, parent, FOREVER, progress, trusted=True)[0]))
    check_run(observation, proof.pytest_args)
    if proof.goal == "tidy":
        verdict = examine_tidying(workspace, save(store, observation), tree, None, progress)
        verdict = verdict.model_copy(update={"remaining": [test.key for test in observation.having("failed")]})
    elif proof.goal == "update":
        sources = editable(before, observation.test_code, workspace.request.settings.protect)
        known = save(store, observation.model_copy(update={"editable": sources}))
        verdict = examine_update(workspace, known, tree, None, progress)
    else:
        verdict = check_patch(workspace, save(store, observation), parent, tree, None, progress)
    problems = [f"The patch does not hold: {violation.witness}." for violation in verdict.violations]
    if not problems:
        admitted = {claim.key for claim in [*proof.failing, *proof.flaky]}
        unmended = [claim.id for claim in proof.mended if claim.key not in verdict.mended]
        failing = [key.partition("#")[0] for key in verdict.remaining if key not in admitted]
        problems += [f"{test} is not mended by the patch." for test in unmended]
        problems += [f"{test} fails with the patch." for test in failing]
        problems += [] if verdict.complete else ["The suite or another check did not run to its end."]
    return Verification(
        job=proof.job,
        holds=not problems,
        problems=problems,
        applied=applied,
        mended=len(verdict.mended),
        failing=len(verdict.remaining),
    )
