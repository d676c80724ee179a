"""Gathers the evidence for a review: runs the tests, asks the engine for its findings, and adds the host's own."""

import contextlib
import difflib
import re
import sys
from collections import Counter
from collections.abc import Iterator

from pforge.orchestrator.state import PuzzleState
from pforge.records.reviews import Claims, Evidence, FileChange, Finding, Submission
from pforge.records.runs import Run
from pforge.records.verdicts import Conformity
from pforge.reviewer import declarations, rules, scrutiny
from pforge.sandbox.process import EngineLost, Progress
from pforge.sandbox.workspace import Workspace
from pforge.snapshots.tree import Tree
from pforge.validation import blockers
from pforge.validation.observing import allowances, observe, patience
from pforge.validation.patch_check import seconds_until
from pforge.validation.protection import editable, of_the_tests
from pforge.validation.specification import conformity

WORSE = "A check that the project has set itself fails, and did not before."
SHOWN = re.compile(r".*\.(pyi?|md|rst|toml|cfg|ini)")


def audit(
    workspace: Workspace, state: PuzzleState, submission: Submission, deadline: float | None, progress: Progress
) -> Evidence:
    request, store = workspace.request, workspace.store
    base, tree = workspace.tree(submission.base), workspace.tree(request.tree)
    if not (files := changes(base, tree)):
        return Evidence()
    with workspace.engine(request.tree) as engine:
        run, trace = observe(engine, request.tree, seconds_until(deadline) / 2, progress, trusted=False, afresh=True)
        blockers.check_confinement(run)
        both = Tree({**base.entries, **tree.entries}, tree.linked)
        sources = editable(both, run.test_code, request.settings.protect)
        tests = of_the_tests(both, run, sources)
        old_tests, new_tests = tree.taking(base, tests).save(store), base.taking(tree, tests).save(store)
        store.folder([old_tests, new_tests])
        answer = engine.audit(
            tree=request.tree,
            seconds=seconds_until(deadline),
            trace=trace,
            base=submission.base,
            earlier={file.path: base.blob(file.path) for file in files},
            sources=sources,
            tests=tests,
            criteria="\n".join(submission.all_criteria),
            standard=sorted(sys.stdlib_module_names),
            options={"patience": patience(request.settings), "allowances": allowances(run, request.settings)},
            old_tests_on_change=old_tests,
            new_tests_on_base=new_tests,
        )
        cause = scrutiny.cause_of(state, engine, request.tree, run, trace, sources) if run.having("failed") else ""
        index = engine.index(tree=request.tree, seconds=seconds_until(deadline), trace=trace)
    manifests = {path: workspace.read(tree, path) for path in filter(declarations.MANIFEST.fullmatch, tree.files())}
    checks = conformity(workspace, submission.base, request.tree, deadline)
    findings = [
        *_of_the_checks(checks),
        *map(Finding.model_validate, answer["findings"]),
        *declarations.undeclared_packages(answer["imports"], manifests),
        *declarations.of_the_plan(submission, _sides(workspace, base, tree, files), set(tree.entries)),
        *_of_the_claims(submission.claims, run),
    ]
    notes = [*answer["notes"], *checks.notes]
    notes += (f"{test.id} is flaky, and proves nothing." for test in run.having("flaky")[:3])
    if not run.having("passed", "failed"):
        notes.append("No test ran, so the change was only read.")
    counts = Counter[str](test.status for test in run.tests)
    evidence = Evidence(files=files, findings=findings, tests=dict(counts), cause=cause, notes=notes)
    is_worth_it = run.complete and not cause and rules.decide(findings, None)[0] != "rollback"
    if is_worth_it and (reaching := scrutiny.tests_reaching(workspace, index, submission.base, sources)):
        with contextlib.suppress(EngineLost):  # the old source may be what ends an engine
            doubts = scrutiny.doubts_about(workspace, new_tests, sources, reaching, seconds_until(deadline) / 2)
            return evidence.model_copy(update={"doubts": doubts})
    return evidence


def changes(base: Tree, tree: Tree) -> list[FileChange]:
    sides = ((path, base.blob(path), tree.blob(path)) for path in base.differences(tree))
    return [
        FileChange(path=path, change="changed" if old and new else "added" if new else "removed")
        for path, old, new in sides
        if old != new
    ]


def diff_of(workspace: Workspace, submission: Submission, files: list[FileChange]) -> str:
    """The diff that a model is shown: of code, documents and settings. Other files are only named to it."""
    base, tree = workspace.tree(submission.base), workspace.tree(workspace.request.tree)
    lines: list[str] = []
    ignored = {path for path, entry in tree.entries.items() if entry.ignored}
    shown = [file for file in files if SHOWN.fullmatch(file.path) and file.path not in ignored]
    for path, sides in _sides(workspace, base, tree, shown).items():
        old, new = (side.decode(errors="replace").splitlines() for side in sides)
        lines += difflib.unified_diff(old, new, path, path, lineterm="")
    return "\n".join(lines)


def _sides(workspace: Workspace, base: Tree, tree: Tree, files: list[FileChange]) -> dict[str, tuple[bytes, bytes]]:
    def read(side: Tree, path: str) -> bytes:
        return workspace.read(side, path) if side.blob(path) else b""

    return {file.path: (read(base, file.path), read(tree, file.path)) for file in files}


def _of_the_checks(checks: Conformity) -> Iterator[Finding]:
    for fault in checks.violations:
        yield Finding(rule=fault.constraint, path=fault.path, line=fault.line, message=WORSE, evidence=fault.witness)
    for check in checks.unfinished:
        yield Finding(rule="unfinished", path="", line=0, message=f"Time ran out on {check}.", evidence="")


def _of_the_claims(claims: Claims | None, run: Run) -> Iterator[Finding]:
    """What the author reports can count against a change, and never for it."""
    failed = len(run.having("failed"))
    if claims and bool(claims.failed) != bool(failed):
        evidence = f"they report {claims.failed} failing, and {failed} fail here"
        yield Finding(rule="results-differ", path="", line=0, message="The given results differ.", evidence=evidence)
