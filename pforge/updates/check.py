"""Checks that updated tests pass on the present source and fail on the old, and that nothing else has changed."""

from pforge.records.observation import Observation
from pforge.records.runs import Run
from pforge.records.verdicts import Verdict, Violation
from pforge.sandbox.process import Progress
from pforge.sandbox.workspace import Workspace
from pforge.storage.store import load, save
from pforge.updates.edits import editable_tests
from pforge.validation import outcomes
from pforge.validation.observing import allowances
from pforge.validation.patch_check import REPEAT_SECONDS, REPEATS, fresh_run, hash_seed, joined, seconds_until
from pforge.validation.specification import conformity

ON_OLD_SOURCE = "the updated tests fail on the old source"


def examine_update(
    workspace: Workspace, observation: str, tree: str, deadline: float | None, progress: Progress | None = None
) -> Verdict:
    request, before = workspace.request, load(workspace.store, Observation, observation)
    if objections := _objections(workspace, before, tree, deadline):
        found = [
            Violation(constraint="update", witness=f"{path}: {why}", path=path) for path, why in objections.items()
        ]
        return Verdict(violations=found)
    after = fresh_run(
        workspace,
        tree,
        deadline,
        progress,
        allowances=allowances(before, request.settings),
        repeats=REPEATS,
        repeat_seconds=REPEAT_SECONDS,
        repeat_keys=[test.key for test in before.having("failed") if not test.dependent],
    )
    facts = {"run": save(workspace.store, after), "hash_seed": hash_seed(request)}
    verdict = outcomes.compare(before, after, Run(tests=[])).model_copy(update=facts)
    if verdict.violations:
        return verdict
    rest = conformity(workspace, request.tree, tree, deadline)
    if on_old_source := _on_old_source(workspace, before, tree, verdict.mended, deadline):
        if not on_old_source.having("failed"):
            return Verdict(violations=[Violation(constraint="update", witness="it passes on the old source too")])
        rest = rest.model_copy(update={"checked": [*rest.checked, ON_OLD_SOURCE]})
    return joined(verdict, rest)


def _objections(workspace: Workspace, before: Observation, tree: str, deadline: float | None) -> dict[str, str]:
    old = workspace.tree(workspace.request.tree)
    changed = old.differences(workspace.tree(tree))
    if others := set(changed).difference(editable_tests(workspace, before)):
        return dict.fromkeys(sorted(others), "it is no test, or is protected")
    originals = {path: old.entries[path].content for path in changed}
    with workspace.engine(tree, *originals.values()) as engine:
        return engine.check_update(
            tree=tree, seconds=seconds_until(deadline), originals=originals, sources=before.editable
        )


def _on_old_source(
    workspace: Workspace, before: Observation, tree: str, keys: list[str], deadline: float | None
) -> Run | None:
    """Run the updated tests without the change that broke the old ones. None if that change is not known."""
    changed = workspace.tree(workspace.request.tree).differences(workspace.tree(tree))
    tests = [test for test in before.tests if test.key in keys and not test.fails_after]  # those pass alone anyway
    if not (before.retraction and tests) or any(edit.path in changed for edit in before.retraction):
        return None
    old = workspace.tree(tree)
    for edit in before.retraction:
        old = old.edited(workspace.store, edit)
    chosen = None if any(test.is_collection for test in tests) else keys
    run = fresh_run(workspace, old.save(workspace.store), deadline, keys=chosen, files=sorted({t.file for t in tests}))
    return run if run.complete else None
