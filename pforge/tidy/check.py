"""Checks that a tidied tree only removes and reformats, and keeps every constraint."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from pforge.records.observation import Observation
from pforge.records.verdicts import Verdict, Violation
from pforge.sandbox.process import Progress
from pforge.sandbox.workspace import Workspace
from pforge.settings import read_pyproject
from pforge.snapshots.tree import matches
from pforge.storage.store import load, save
from pforge.validation import outcomes
from pforge.validation.observing import allowances
from pforge.validation.patch_check import fresh_run, hash_seed, joined, seconds_until
from pforge.validation.protection import SETTINGS, editable
from pforge.validation.specification import conformity

REQUIREMENTS = re.compile(r"requirements.*\.txt")


def examine_tidying(
    workspace: Workspace,
    observation: str,
    tree: str,
    deadline: float | None,
    progress: Progress | None = None,
    dropped: Collection[str] = (),
) -> Verdict:
    """`dropped` has the modules of the dependencies that go. They are still installed, so no test may load them."""
    before = load(workspace.store, Observation, observation)
    if objections := list(_objections(workspace, before, tree, deadline)):
        violations = [Violation(constraint="removal", witness=f"{path}: {why}", path=path) for path, why in objections]
        return Verdict(violations=violations)
    after = fresh_run(workspace, tree, deadline, progress, allowances=allowances(before, workspace.request.settings))
    loaded = (f"the tests load {name}" for name in after.loaded if name in dropped)
    witnesses = [*outcomes.harm(before, after), *loaded]
    verdict = Verdict(
        violations=[Violation(constraint="tests", witness=witness) for witness in witnesses[:20]],
        flaky=[test.key for test in before.having("flaky")],
        complete=after.complete and not after.having("unrun"),
        run=save(workspace.store, after),
        hash_seed=hash_seed(workspace.request),
    )
    return verdict if witnesses else joined(verdict, conformity(workspace, workspace.request.tree, tree, deadline))


def _objections(
    workspace: Workspace, before: Observation, tree: str, deadline: float | None
) -> Iterator[tuple[str, str]]:
    request, originals = workspace.request, {}
    old, new = workspace.tree(request.tree), workspace.tree(tree)
    sources = set(editable(old, before.test_code, request.settings.protect))
    tests = {*before.test_code, *(test.file for test in before.tests)}
    for path in old.differences(new):
        is_test_code = path in tests or (path.endswith(".py") and path not in sources)
        if is_test_code or matches(path, request.settings.protect) or (SETTINGS.fullmatch(path) and not new.blob(path)):
            yield path, "it belongs to the tests, or is protected"
        elif not new.blob(path):
            continue
        elif path in sources:
            originals[path] = old.entries[path].content
        elif not _only_drops_dependencies(path, workspace.read(old, path), workspace.read(new, path)):
            yield path, "it changes more than the dependencies"
    with workspace.engine(tree, *originals.values()) as engine:
        yield from engine.check_removals(tree=tree, seconds=seconds_until(deadline), originals=originals).items()


def _only_drops_dependencies(path: str, old: bytes, new: bytes) -> bool:
    if path != "pyproject.toml":
        return bool(REQUIREMENTS.fullmatch(path)) and len(new) < len(old)
    sides = [read_pyproject(Path(path), data) for data in (old, new)]
    then, now = (set(side.get("project", {}).pop("dependencies", [])) for side in sides)
    return now <= then and sides[0] == sides[1]
