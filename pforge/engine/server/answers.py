"""The engine's results in the form that the host reads."""

from __future__ import annotations

import ast
import base64
import dataclasses
from collections.abc import Sequence

from ..code import history
from ..code.project import Project
from ..code.sites import sites_of
from ..code.source import Source, Splice
from ..localize.regression import Regression
from ..localize.suspect import Suspect
from ..protocol import replies, requests, suspects
from ..protocol.outcomes import Outcome
from ..rules.cycles import import_graph
from ..strategies import has_deeper
from ..strategies.imports import near_modules
from ..suite.observe import cost
from ..suite.records import Run, TracedOutcome
from ..trials.ranking import edit_id, splice_of
from ..trials.records import Action, Brief, Candidate, SearchReport, Survivor


def of_run(run: Run) -> replies.Run:
    return {
        "tests": [_untraced(outcome) for outcome in run.outcomes.values()],
        "complete": run.complete,
        "error": run.error,
        "seconds": run.seconds,
        "collect_seconds": run.collect_seconds,
        "setup_seconds": run.setup_seconds,
        "import_refusals": run.import_refusals,
        "test_code": run.test_code,
        "foreign": run.foreign,
        "loaded": run.loaded,
    }


def _untraced(outcome: TracedOutcome) -> Outcome:
    facts = {field.name: getattr(outcome, field.name) for field in dataclasses.fields(Outcome)}
    return dataclasses.replace(Outcome(**facts), cost=cost(outcome))


def of_suspect(suspect: Suspect, probes: Sequence[TracedOutcome], run: Run) -> suspects.Suspect:
    site = suspect.site
    return suspects.Suspect(
        path=site.source.path,
        line=site.line,
        column=site.column,
        function=site.name,
        text=site.source.line(site.line).strip(),
        chance=suspect.chance,
        witnesses=suspect.witnesses,
        evidence={name: round(value, 3) for name, value in suspect.evidence.items()},
        in_loop=site.in_loop or isinstance(site.node, ast.While),
        tests=f"{suspect.tests:x}",
        probes=[probe.key for probe in probes],
        imported=suspect.at_import or not run.imported.get(site.source.path, set()).isdisjoint(site.lines),
    )


def of_index(run: Run, project: Project) -> replies.Index:
    files = {file: number for number, file in enumerate(sorted({outcome.file for outcome in run.outcomes.values()}))}
    reach: dict[str, dict[int, int]] = {}
    for outcome in run.outcomes.values():
        for path, lines in outcome.lines.items():
            bits = reach.setdefault(path, {})
            bits.update({line: bits.get(line, 0) | 1 << files[outcome.file] for line in lines})
    return {
        "imports": import_graph(project),
        "test_files": list(files),
        "reach": {path: {str(line): f"{mask:x}" for line, mask in bits.items()} for path, bits in reach.items()},
        "imported": {path: sorted(lines) for path, lines in run.imported.items()},
    }


def of_coverage(run: Run) -> dict[str, list[int]]:
    executed: dict[str, set[int]] = {}
    for executed_by in [run.imported, *(outcome.lines for outcome in run.outcomes.values())]:
        for path, lines in executed_by.items():
            executed.setdefault(path, set()).update(lines)
    return {path: sorted(lines) for path, lines in executed.items()}


def absent_modules(run: Run, project: Project) -> list[str]:
    """The top-level modules that a test could not import, and that are no misspelling of a project module."""
    modules = [project.module_name(path) for path in project.python_files]
    failures = (outcome.failure for outcome in run.failed() if outcome.failure)
    missed = {failure.missing for failure in failures if failure.missing and not failure.gone}
    return sorted(name for name in missed if "." not in name and not near_modules(modules, name))


def new_homes(run: Run, project: Project) -> dict[str, list[str]]:
    """For each missing module of the project's own packages, those that define what is imported from it."""
    modules = {project.module_name(path): path for path in project.python_files}
    packages = {name.partition(".")[0] for name in modules}
    homes: dict[str, list[str]] = {}
    for failure in (outcome.failure for outcome in run.failed() if outcome.failure and outcome.failure.frames):
        if "." in failure.missing and failure.missing.partition(".")[0] in packages and failure.missing not in homes:
            importer = project.source(failure.frames[-1][0])
            imports = [node for node in importer.nodes if isinstance(node, ast.ImportFrom)] if importer else []
            wanted = {alias.name for node in imports if node.lineno == failure.frames[-1][1] for alias in node.names}
            homes[failure.missing] = [
                name for name, path in modules.items() if wanted and wanted <= _defined(project.source(path))
            ]
    return homes


def _defined(source: Source | None) -> set[str]:
    top = [site for site in sites_of(source).values() if site.parent is None] if source else []
    return {name for site in top for name in (site.name, *site.writes)}


def of_regression(regression: Regression, bases: list[requests.Base]) -> replies.Regression:
    reason = f"go back to what it was {regression.name}"
    edits = [_edit(hunk.source, hunk.retraction, "retraction", "", reason, "retraction") for hunk in regression.hunks]
    hunks = []
    for source, hunk in regression.hunks:
        uncommitted, is_rewrite = bases[regression.base]["files"][source.path][1], history.is_rewrite(hunk, source)
        hunks.append(suspects.Blamed(source.path, hunk.lines.start, hunk.lines.stop, uncommitted, is_rewrite))
    return {"base": regression.base, "retraction": edits, "hunks": hunks}


def _edit(source: Source, splice: Splice, op_id: str, function: str, reason: str, strategy: str) -> replies.Edit:
    return {
        "op_id": op_id,
        "path": source.path,
        "line": len(source.data[: splice.start + 1].splitlines()) or 1,
        "function": function,
        "start": splice.start,
        "end": splice.end,
        "data": base64.b64encode(splice.data).decode(),
        "reason": reason,
        "strategy": strategy,
    }


def of_search(report: SearchReport, actions: Sequence[Action], project: Project, brief: Brief) -> replies.Search:
    def edits(candidate: Candidate) -> list[replies.Edit]:
        action, change = actions[candidate.action], candidate.change
        identity, why = edit_id(action, candidate), (change.reason, change.strategy)
        others = ((project.source(edit[0]), edit[1:]) for edit in change.elsewhere)
        return [
            _edit(action.site.source, splice_of(action, candidate), identity, action.site.name, *why),
            *(_edit(source, source.splice(*piece), identity, "", *why) for source, piece in others if source),
        ]

    def of_survivor(survivor: Survivor) -> replies.Survivor:
        action = actions[survivor.candidate.action]
        return {
            "edits": edits(survivor.candidate),
            "site": (action.site.line, action.site.column),
            "score": survivor.score,
            "weight": survivor.candidate.change.weight,
            "chance": action.chance,
            "crowd": sum(actions[candidate.action].site is action.site for candidate in report.passed),
            "replaces": action.probe.failure.gone if action.probe.failure else "",
            "mends": survivor.mends,
            "leaves": brief.gaps - survivor.mends + survivor.reveals,
            "is_fuzzed": bool(action.probe.failure and action.probe.failure.random),
            "among": brief.suspect_count,
            "reached_by": len(brief.covering(action, "failed")),
            "guarded_by": len(brief.covering(action, "passed")),
        }

    return {
        "judged": report.judged,
        "runs": report.runs,
        "more": report.more,
        "screened": report.screened,
        "killers": report.killers,
        "survivors": [of_survivor(survivor) for survivor in report.survivors],
        "leads": [(lead.action, lead.change.reason) for lead in report.leads],
        "refused": [(edits(candidate)[0], why) for candidate, why in report.refused],
        "routes": [report.routes[index] for index in range(len(actions))],
        "deeper": [has_deeper(action.depth, report.sizes[index]) for index, action in enumerate(actions)],
        "sizes": [report.sizes[index] for index in range(len(actions))],
    }
