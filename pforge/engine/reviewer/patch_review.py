"""Applies the patch rules and the review's source rules to one of pForge's own patches, and tells if it is a revert."""

from __future__ import annotations

from ..code.project import Project
from ..protocol import replies
from ..protocol.outcomes import Outcome
from ..rules.cycles import new_cycle
from ..rules.patch_rules import Breach, breaches
from ..spec import signatures
from ..suite.records import Plan
from ..trials.generation import text_of
from ..trials.records import Brief
from . import reverts
from .difference import Difference, Finding
from .disabled_code import disabled_code
from .source_rules import SourceRules

MOST_TESTS_READ = 50
OF_CALLS = ("TypeError", "NameError", "UnboundLocalError", "AttributeError", "ImportError")


def review(
    project: Project, brief: Brief, originals: dict[str, str], plan: Plan, keep_signatures: bool
) -> replies.CheckRules:
    """The checkout must hold the patched tree. `originals` has the digest that each changed file had."""
    failing = [test for test in brief.tests.values() if test.failure][:MOST_TESTS_READ]
    tests = "\n".join(text_of(test, project) for test in failing)
    complaints = " ".join(test.failure.message for test in failing if test.failure and test.failure.kind in OF_CALLS)
    found: list[replies.Breach] = []
    taken_back: list[reverts.Revert] = []
    patched = []
    for path, digest in originals.items():
        before, after = project.source(path, digest), project.source(path)
        assert before
        assert after
        faults = [*breaches(before, after, tests), *disabled_code(project, brief, before, after, plan)]
        if cycle := new_cycle(project, before, after):
            faults.append(Breach("import-cycle", 1, f"it makes an import cycle: {' → '.join(cycle)}"))
        patched.append((before, after))
        taken_back += reverts.of_text(project, brief, before, after)
        if keep_signatures and all(revert.path != path for revert in taken_back):
            faults += [Breach("signatures", *fault) for fault in signatures.broken(before, after, complaints)]
        found += [{"path": path, "rule": rule, "line": line, "message": message} for rule, line, message in faults]
    for finding in [] if found else _source_findings(project, brief, originals, failing, plan.seconds):
        message = f"{finding.message[0].lower()}{finding.message[1:-1]} ({finding.evidence})"
        found.append({"path": finding.path, "rule": finding.rule, "line": finding.line, "message": message})
    taken_back = taken_back or reverts.of_behaviour(project, brief, patched)
    return {"breaches": found, "reverts": list(taken_back)}


def _source_findings(
    project: Project, brief: Brief, originals: dict[str, str], failing: list[Outcome], seconds: float
) -> list[Finding]:
    sources = {*brief.editable, *originals}  # a patch may add a file
    folders = {path.rpartition("/")[0] for path in sources}
    test_folders = {test.file.partition("/")[0] for test in brief.tests.values()} - folders
    tests = {path for path in project.checkout.files if path.endswith(".py") or path.partition("/")[0] in test_folders}
    difference = Difference(project, originals, sources, tests - sources)
    return SourceRules(difference, [(test.key, test.file, test.seconds) for test in failing]).run(min(seconds, 10))
