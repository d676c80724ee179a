"""Gathers the evidence against each site, and ranks the sites by how likely each is to hold the fault."""

from __future__ import annotations

import ast
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from ..code import history
from ..code.names import IDENTIFIER, unused_in, words_of
from ..code.project import Project
from ..code.sites import FUNCTIONS, Site, blocks_of, site_at, sites_of
from ..code.smells import smells_of
from ..code.source import Source
from ..protocol.outcomes import HANG, Line
from ..suite.observe import cost
from ..suite.records import Run, TracedOutcome
from . import wording
from .regression import Regression
from .suspect import Suspect

MOST_SITES = 1500
MOST_PROBES = 3
MISSING = re.compile(r"'(\w+)' object has no attribute '(\w+)'")
# These name the faulty line itself far more often than other exceptions do.
POINTING = ("NameError", "ImportError", "ModuleNotFoundError", "SyntaxError", "IndentationError", "TabError")
AT_IMPORT = ("only runs at import", "the failing check reads it", "a suspect reads it")
SPECTRUM = ("share of the failing tests", "share of its tests that fail", "missed by a failing test")


class Locator:
    def __init__(
        self, project: Project, run: Run, editable: set[str], older: dict[str, list[tuple[str, bool]]]
    ) -> None:
        self._project, self._run, self._editable, self._older = project, run, editable, older
        self.tests = list(run.outcomes.values())
        self._failing = sum(1 << index for index, test in enumerate(self.tests) if test.status == "failed")
        self._passing = sum(1 << index for index, test in enumerate(self.tests) if test.status == "passed")
        self._ran: dict[str, dict[int, int]] = defaultdict(dict)
        self._suspects: dict[Site, Suspect] = {}

    def rank(self, regression: Regression | None = None) -> list[Suspect]:
        failed = self._run.failed()
        reached = {path for test in failed for path in test.lines if path in self._editable}
        for index, test in enumerate(self.tests):
            for path in reached.intersection(test.lines):
                ran, bit = self._ran[path], 1 << index
                for line in test.lines[path]:
                    ran[line] = ran.get(line, 0) | bit
        self._share_preparations(failed)
        for source in self._sources(reached):
            self._from_spectrum(source)
        self._from_timing([test for test in failed if test.visits])
        unimported = (test.failure.frames for test in failed if test.failure and test.is_collection)
        in_tracebacks = {path for frames in unimported for path, _ in frames}
        self._from_import_time(reached | in_tracebacks | {path for test in failed for path in test.lines})
        self._from_tracebacks(failed)
        self._from_missing_attributes(failed)
        self._from_smells()
        self._from_history()
        if regression:
            self._from_regression(regression)
        wording.weigh(self._suspects.values(), failed, self._checked_words)
        ranked = sorted(self._suspects.values(), key=_rank_key)[:MOST_SITES]
        total = sum(suspect.score for suspect in ranked)
        for suspect in ranked:
            suspect.chance = suspect.score / total
        return ranked

    def probes(self, suspect: Suspect) -> list[TracedOutcome]:
        """The failing tests to try a candidate on first: the cheapest, then others that fail in other ways."""
        first: dict[object, TracedOutcome] = {}
        for index, test in self._cheapest_first:
            if suspect.tests >> index & 1 and test.failure and len(first) < MOST_PROBES:
                first.setdefault(test.failure.signature, test)
        return list(first.values())

    @cached_property
    def _cheapest_first(self) -> list[tuple[int, TracedOutcome]]:
        failing = [(index, test) for index, test in enumerate(self.tests) if test.status == "failed"]
        return sorted(failing, key=lambda pair: (cost(pair[1]), pair[0]))

    def _share_preparations(self, failed: list[TracedOutcome]) -> None:
        """Credit one-time set-up code to every passing test that uses its file, not just to the first."""
        for path, ran in self._ran.items():
            prepared = set().union(*(test.prepared.get(path, ()) for test in failed))
            in_tests = set().union(*(test.lines.get(path, set()) - test.prepared.get(path, set()) for test in failed))
            visitors = _union(ran, list(ran)) & self._passing
            ran.update((line, ran[line] | visitors) for line in prepared - in_tests)

    def _from_spectrum(self, source: Source) -> None:
        ran, all_failing = self._ran[source.path], _count(self._failing)
        for site in sites_of(source).values():
            tests = _union(ran, site.lines)
            failing, passing = _count(tests & self._failing), _count(tests & self._passing)
            if not failing or (isinstance(site.node, FUNCTIONS) and not site.values):
                continue
            shares = math.log(failing / all_failing), math.log(failing / (failing + passing)), failing < all_failing
            suspect = self._suspects[site] = Suspect(site, tests, dict(zip(SPECTRUM, shares)))
            suspect.witnesses.append(f"run by {failing} of {all_failing} failing tests and {passing} passing")
            branches = blocks_of(site.node) if isinstance(site.node, (ast.If, ast.While)) else []
            if any(not _union(ran, range(block[0].lineno, block[-1].end_lineno + 1)) for block in branches):
                suspect.note("a branch never runs", "one of its branches never runs")
            if site.function and unused_in(site.function):
                suspect.note("its function has an unused name")
            if site.function and (unread := sorted(site.writes & unused_in(site.function))):
                suspect.note("sets an unused name", f"nothing reads the `{unread[0]}` that it sets")
            if not passing:
                suspect.note("no passing test runs it")

    def _from_timing(self, followed: list[TracedOutcome]) -> None:
        """Favour code that first runs after a test's last passed assertion, or inside its endless loop."""
        for test in followed:
            share, end = 1 / len(followed), max(last for _, last, _ in test.visits.values())
            endless = test.failure is not None and test.failure.kind == HANG
            checked = 0 if endless else self._last_passed_check(test)
            for site, suspect in self._suspects.items():
                visits = [test.visits[key] for line in site.lines if (key := (site.source.path, line)) in test.visits]
                if not visits:
                    continue
                first, last = min(visit[0] for visit in visits), max(visit[1] for visit in visits)
                if endless and last > 0.8 * end:
                    suspect.note(_place_in_loop(site), "in the endless loop", share)
                elif checked and first > checked:
                    suspect.note("first runs for the failing check", "first runs for the check that fails", share)
                elif last < checked:
                    suspect.note("runs only for earlier checks", amount=share)
                if not endless:
                    suspect.note("steps before the failure", amount=share * math.log((1 + end - last) / (1 + end)))

    def _last_passed_check(self, test: TracedOutcome) -> int:
        """The step at which the test left its last assertion before the failing one."""
        source = self._project.source(test.file)
        frames = [line for path, line in (test.failure.frames if test.failure else []) if path == test.file]
        if not (source and frames):
            return 0
        steps = sorted((visit[1], line) for (path, line), visit in test.visits.items() if path == test.file)
        failing = next((site.lines for site in sites_of(source).values() if frames[0] in site.lines), range(0))
        checked = 0
        for (_, line), (following, _) in zip(steps, steps[1:]):
            if line in failing:
                break
            if "assert" in source.line(line):
                checked = following
        return checked

    def _from_import_time(self, reached: set[str]) -> None:
        """Follow the data back from suspect lines to the constants that they read. Other constants score low."""
        wanted: dict[str, Suspect] = {}
        for suspect in sorted(self._suspects.values(), key=lambda candidate: candidate.score):
            wanted.update(dict.fromkeys(suspect.site.reads, suspect))
        everything = (1 << len(self.tests)) - 1
        spectrum = _spectrum_of(list(self._suspects.values()))
        sites = [site for source in self._sources(self._imported_near(reached)) for site in sites_of(source).values()]
        for site in reversed(sites):
            ran = self._run.imported.get(site.source.path, set())
            if site in self._suspects or ran.isdisjoint(site.lines) or not site.values:
                continue
            readers = [wanted[name] for name in sorted(site.writes) if name in wanted and site.runs_at_import]
            evidence = _spectrum_of(readers) if readers else dict(spectrum)
            suspect = self._suspects[site] = Suspect(site, everything, evidence, at_import=True)
            if readers:
                reader = max(readers, key=lambda candidate: candidate.score)
                suspect.note("a suspect reads it")
                suspect.witnesses.append(f"its value is read by {reader.site.source.path}:{reader.site.line}")
                for name in site.reads:
                    if name not in wanted or wanted[name].score < suspect.score:
                        wanted[name] = suspect
            elif site.writes & self._checked_words:
                suspect.note("the failing check reads it")
                suspect.witnesses.append("the failing check reads it")
            else:
                suspect.note("only runs at import")
                suspect.witnesses.append("runs at import")

    @cached_property
    def _checked_words(self) -> set[str]:
        """The identifiers on the lines of the failures' tracebacks."""
        frames = (frame for test in self._run.failed()[:20] if test.failure for frame in test.failure.frames)
        lines = (source.line(line) for path, line in frames if (source := self._project.source(path)))
        return set(IDENTIFIER.findall(" ".join(lines)))

    def _imported_near(self, reached: set[str]) -> set[str]:
        """The imported files that the failing tests' code names in an import."""
        lines = (line for source in self._sources(reached, editable=False) for line in source.lines)
        words = set(IDENTIFIER.findall(" ".join(line for line in lines if "import " in line)))
        imported = self._editable.intersection(self._run.imported)
        near = {path for path in imported if path in reached or self._project.module_name(path).split(".")[-1] in words}
        return imported if len(imported) < 8 else near

    def _from_tracebacks(self, failed: list[TracedOutcome]) -> None:
        crashes: Counter[tuple[str, tuple[Line, ...]]] = Counter()
        reach: dict[tuple[str, tuple[Line, ...]], int] = defaultdict(int)
        for index, test in enumerate(self.tests):
            if test.status == "failed" and test.failure and (test.failure.kind != HANG or test.is_collection):
                key = test.failure.kind, tuple(frame for frame in test.failure.frames if frame[0] in self._editable)
                crashes[key] += 1
                reach[key] |= 1 << index
        for (kind, frames), count in crashes.items():
            for site, feature, witness in dict.fromkeys(self._implicated(kind, frames)):
                if site not in self._suspects:
                    self._suspects[site] = Suspect(site, 0, at_import=True)
                for guess in AT_IMPORT:  # the traceback shows what these only guess
                    self._suspects[site].evidence.pop(guess, None)
                self._suspects[site].tests |= reach[kind, frames]
                self._suspects[site].note(feature, witness, count / len(failed))

    def _implicated(self, kind: str, frames: tuple[Line, ...]) -> Iterator[tuple[Site, str, str]]:
        """Sites, each with a feature and its witness."""
        sites = [site for path, line in frames for site in self._sites_on(path, line)]
        for site in sites[:-1][-4:]:
            yield site, "in the traceback", "in the traceback"
        for site in sites[-2:-1]:
            yield site, "calls the line that raises", "in the traceback"
        for crash in sites[-1:]:
            yield crash, "raises an error that names it" if kind in POINTING else "raises", f"raises the {kind}"
            if isinstance(crash.node, ast.Raise) and crash.parent in self._suspects:
                yield crash.parent, "decides to raise", f"decides to raise the {kind}"
        for crash in sites[-2:]:
            for site in sites_of(crash.source).values():
                earlier = site.function is crash.function and site.line < crash.line
                if earlier and site.writes & crash.reads and (site in self._suspects or crash.runs_at_import):
                    yield site, "feeds the line that raises", "feeds the line that raises"

    def _from_missing_attributes(self, failed: list[TracedOutcome]) -> None:
        """An attribute that its class never sets may have been stored under another name."""
        matches = (MISSING.match(test.failure.message) for test in failed if test.failure)
        for owner, name in sorted({match.groups() for match in matches if match}):
            of_class = [suspect for site, suspect in self._suspects.items() if site.name.startswith(f"{owner}.")]
            if of_class and not any(name in site.writes for site in sites_of(of_class[0].site.source).values()):
                setters = [suspect for suspect in of_class if suspect.site.writes and suspect.site.find(ast.Attribute)]
                for suspect in setters:
                    akin = any(words_of(name) <= words_of(word) for word in suspect.site.reads - {name})
                    feature = "may set the missing attribute" + " from its namesake" * akin
                    suspect.note(feature, f"it may be meant to set `.{name}`")

    def _from_smells(self) -> None:
        """Coverage says nothing of a line that runs at import, so there a smell counts for more."""
        for site, suspect in self._suspects.items():
            for smell, witness, amount in smells_of(site):
                suspect.note(smell, witness, amount)
                if suspect.evidence.pop("only runs at import", 0):
                    suspect.note("smells at import")

    def _from_history(self) -> None:
        for path, versions in self._older.items():
            present = self._project.source(path)
            for digest, uncommitted in versions:
                older = self._project.source(path, digest)
                if not (present and older):
                    continue
                changed = {line for hunk in history.hunks(older, present) for line in hunk.around}
                witness = "changed since the last commit" if uncommitted else "changed by the last commit"
                for site, suspect in self._suspects.items():
                    if site.source is present and not changed.isdisjoint([site.line, *site.lines]):
                        suspect.note(witness, witness)

    def _from_regression(self, regression: Regression) -> None:
        for source, hunk in regression.hunks:
            for line in hunk.around:
                for site in self._sites_on(source.path, line):  # what runs at import may have been passed over
                    untraced = Suspect(site, (1 << len(self.tests)) - 1, {"no test runs it": 1}, at_import=True)
                    self._suspects.setdefault(site, untraced)
        for site, suspect in self._suspects.items():
            lines = {site.line, *site.lines}
            if any(site.source is source and lines.intersection(hunk.around) for source, hunk in regression.hunks):
                suspect.note(
                    "blamed for the regression", f"the failing tests pass with this as it was {regression.name}"
                )

    def _sites_on(self, path: str, line: int) -> list[Site]:
        source = self._project.source(path)
        if source is None:
            return []
        if source.tree is None:
            known = [site for site in self._suspects if site.source is source]
            return known or [site_at(source, line, 0)]
        sites = sites_of(source).values()
        found = [site for site in sites if line in site.lines and not isinstance(site.node, FUNCTIONS)]
        return found or [site for site in sites if site.line <= line < site.lines.start]

    def _sources(self, paths: set[str], editable: bool = True) -> list[Source]:
        sources = (self._project.source(path) for path in sorted(paths) if not editable or path in self._editable)
        return [source for source in sources if source]


def _rank_key(suspect: Suspect) -> tuple[float, str, int]:
    return -suspect.score, suspect.site.source.path, suspect.site.line


def _spectrum_of(suspects: list[Suspect]) -> dict[str, float]:
    """The coverage of the likeliest of the suspects, for a site that has none of its own."""
    evidence = max(suspects, key=lambda suspect: suspect.score).evidence if suspects else {}
    return {name: evidence[name] for name in SPECTRUM if name in evidence}


def _place_in_loop(site: Site) -> str:
    """The step that should move a loop on is most often its last."""
    if site.parent and isinstance(site.parent.node, ast.While) and site.node is site.block[-1]:
        return "ends the endless loop"
    return "in the endless loop" if site.in_loop or isinstance(site.node, ast.While) else "called by the endless loop"


def _union(ran: dict[int, int], lines: Iterable[int]) -> int:
    tests = 0
    for line in lines:
        tests |= ran.get(line, 0)
    return tests


def _count(tests: int) -> int:
    return bin(tests).count("1")
