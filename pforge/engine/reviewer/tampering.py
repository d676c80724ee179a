"""Finds tests that were skipped, removed or bent to pass, by comparing runs before and after the change."""

from __future__ import annotations

import ast
import contextlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from ..code.names import IDENTIFIER
from ..code.sites import Function, name_of
from ..protocol.outcomes import Failure
from ..rules.literals import constants_in, examples_in, is_mentioned, telling
from ..suite.records import Run, TracedOutcome
from . import weakening
from .assertions import ROUNDING, assertions_in
from .difference import Difference, Finding, Pair, functions_of, words_in

OUTDATED = ("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError", "SyntaxError")
UNSTEADY = re.compile(r"(?i)time|clock|date|seed|random|setenv|delenv|environ|chdir|locale|\btz")
NEWS = re.compile(r"(?i)\b(now|no longer|changed?|renamed|instead|raised|lowered|becomes?|removed|dropped)\b")
OnBase = Callable[[Sequence[TracedOutcome]], Run]


def function_of(test: TracedOutcome) -> str:
    """A test's file and qualified name, without its parameters."""
    file, _, name = test.key.rpartition("#")[0].partition("::")
    return f"{file}::{name.replace('::', '.')}"


class Tampering:
    """`cross` is the run of the base's tests on the changed source. `on_base` runs changed tests on the old source."""

    def __init__(self, difference: Difference, before: Run, cross: Run, after: Run, on_base: OnBase) -> None:
        self._difference, self._before, self._cross, self._after = difference, before, cross, after
        self._on_base = on_base
        self._collected = set(map(function_of, after.outcomes.values()))
        self.followed: list[str] = []  # the tests that follow a change of behaviour

    def findings(self) -> Iterator[Finding]:
        outdated = {function_of(test) for test in self._cross.failed() if self._asks_for_what_is_gone(test)}
        yield from weakening.findings(self._difference, outdated | self._tightened)
        for test in self._before.outcomes.values() if self._after.complete and not self._after.error else ():
            if test.status in ("passed", "failed") and not test.is_collection:
                yield from self._silenced(test)
        still = set(map(function_of, self._after.failed()))
        for test in {function_of(test): test for test in reversed(self._cross.failed())}.values():
            if function_of(test) not in still and f"{test.file}::" not in still:
                yield from self._bent(test)

    def _definitions(self, test: TracedOutcome) -> tuple[Pair, Function | None, Function | None]:
        pair, name = self._difference.pair(test.file), function_of(test).partition("::")[2]
        return pair, functions_of(pair.before).get(name), functions_of(pair.after).get(name)

    def _finding(self, rule: str, test: TracedOutcome, message: str, evidence: str) -> Finding:
        pair, _, function = self._definitions(test)
        causes = [pair] if pair.path in self._difference.pairs else self._difference.tests or [pair]
        line = function.lineno if function and causes[0] is pair else min(causes[0].added, default=1)
        return Finding(rule, causes[0].path, line, message, evidence)

    def _silenced(self, test: TracedOutcome) -> Iterator[Finding]:
        later, name = self._after.outcomes.get(test.key), test.id.partition("[")[0]
        if later and later.id == test.id and later.status in ("skipped", "xfailed"):
            evidence = f"it {test.status} at the base, and is now {later.status}"
            yield self._finding("test-skipped", test, f"{name} no longer counts.", evidence)
        if function_of(test) in self._collected or any(outcome.is_collection for outcome in self._after.failed()):
            return
        _, former, function = self._definitions(test)
        if function:
            evidence = f"it {test.status} at the base"
            yield self._finding("test-skipped", test, f"{name} is no longer collected.", evidence)
        elif former and not self._is_about_removed_code(former) and not self._has_a_successor(former):
            evidence = f"it {test.status} at the base, and what it checks is still there"
            yield self._finding("test-removed", test, f"{name} is gone, and no test takes its place.", evidence)

    def _bent(self, test: TracedOutcome) -> Iterator[Finding]:
        """The test in its old form fails on the new source, so the change to the tests is what made it pass."""
        assert test.failure
        earlier = self._before.outcomes.get(test.key)
        was_red = earlier is not None and earlier.status == "failed"
        if self._was_at_fault(test, test.failure) if was_red else self._follows(test):
            if function_of(test) in self._collected:
                self.followed.append(test.id)
            return
        compared = " where it expected ".join(f"{side:.100}" for side in test.failure.compared)
        error = f"it got {compared}" if compared else f"{test.failure.kind}: {test.failure.message:.160}".strip(": ")
        message = f"{test.id} passes only because the tests or their set-up have changed."
        yield self._finding("tests-bent", test, message, f"as the base has it, it fails on the new source: {error}")

    def _follows(self, test: TracedOutcome) -> bool:
        """The source has changed what a passing test saw. That is honest if the test now checks the new behaviour."""
        pair, former, function = self._definitions(test)
        if self._asks_for_what_is_gone(test) or function_of(test) in self._tightened:
            return True
        if not (former and function):  # a removed test has a rule of its own, and a doctest must keep its examples
            return bool(former or test.is_collection) or _examples(pair.after.text) >= _examples(pair.before.text)
        only_cut = (cut := _words_cut(former, function)) and not self._is_about_removed_code(ast.parse(repr(cut)))
        called = {name_of(node.func) for node in ast.walk(former) if isinstance(node, ast.Call)}
        return not (only_cut or weakening.escapes(former, function) or called & self._replaced)

    def _was_at_fault(self, test: TracedOutcome, failure: Failure) -> bool:
        """Whether a test that failed at the base too, and still does in its old form, was itself wrong."""
        pair, former, function = self._definitions(test)
        if self._replaced or (former and function and weakening.escapes(former, function)):
            return False
        if self._is_documented(failure) or _differs_by_rounding(failure):
            return True
        old = former or pair.before.tree
        is_code = pair.path in self._difference.test_paths
        values = {value for value in telling([old] if old else []) if not re.fullmatch(r"\w+(\.\w+)+", str(value))}
        later = [pair.after, *(edited.after for edited in self._difference.test_code)]
        keeps = is_code and values <= constants_in(node for source in later for node in source.nodes[:1])
        in_its_own_code = not failure.frames or failure.frames[-1][0] in self._difference.test_paths
        if failure.kind in (*OUTDATED, "IndentationError", "FixtureLookupError") or not failure.frames:
            return keeps and in_its_own_code and failure.kind != "DoctestFailure"
        only_adds = not any("assert" in edited.removed_text for edited in self._difference.tests)
        steadied = any(UNSTEADY.search(edited.added_text) for edited in self._difference.test_code)
        return keeps and only_adds and steadied and self._is_unsteady(test)

    def _is_unsteady(self, test: TracedOutcome) -> bool:
        """Whether the code that the test runs depends on the clock, chance or the environment."""
        later = self._after.outcomes.get(test.key)
        ran = [(self._difference.pair(path).after, lines) for path, lines in (later.lines if later else {}).items()]
        executed = (source.line(line) for source, lines in ran if source.path != test.file for line in lines)
        return bool(re.search(r"\b(now|today|time|monotonic|random|environ|getenv|getcwd|cwd)\b", "".join(executed)))

    def _is_documented(self, failure: Failure) -> bool:
        """Whether the criteria, or what the base's documents say has changed, name the value that the test got."""
        earlier = [*self._difference.documents(earlier=True), *(words_in(pair.before) for pair in self._ran)]
        lines = [line for text in earlier for line in text.splitlines() if NEWS.search(line)]
        news = "\n".join([self._difference.criteria, *lines])
        sides = [set(re.findall(r"\d+(?:\.\d+)?|\w{3,}", side)) for side in failure.compared]
        added = " ".join(pair.added_text for pair in self._difference.tests)
        fresh = [word for word in (sides[0] ^ sides[1] if len(sides) == 2 else ()) if is_mentioned(word, added)]
        named = {name for pair in self._ran for name in re.findall(r"(?m)^(?:\s*def )?([A-Za-z]\w+)", pair.after.text)}
        tested = set(IDENTIFIER.findall(added)) | set(filter(str.isupper, named))
        return any(is_mentioned(word, news) for word in fresh) or any(f"`{name}" in news for name in named & tested)

    def _asks_for_what_is_gone(self, test: TracedOutcome) -> bool:
        failure = test.failure
        missing = failure and failure.kind in (*OUTDATED, "KeyError")
        return bool(failure and missing and self._removed & set(re.findall(r"\w+", failure.message)))

    def _is_about_removed_code(self, node: ast.AST) -> bool:
        return bool(self._removed & set(re.findall(r"\w+", ast.unparse(node))))

    def _has_a_successor(self, former: Function) -> bool:
        """Whether other tests have all its values, or new ones call all that it called."""
        fresh, values = weakening.fresh_code(self._difference), telling([former]) - _names_of_parameters(former)
        kept = (
            function
            for pair in self._difference.test_code
            for name, function in functions_of(pair.after).items()
            if f"{pair.path}::{name}" in self._collected
        )
        if values and (values <= constants_in(fresh) or any(values <= constants_in([successor]) for successor in kept)):
            return True
        called = {name for check in assertions_in(former) for name in _called_in(check.node)}
        known = set(map(function_of, self._before.outcomes.values()))
        return bool(self._collected - known) and called <= set(map(name_of, fresh))

    @cached_property
    def _tightened(self) -> set[str]:
        """Tests that the old source fails since they have lost an exemption, such as an input expected to raise."""
        cut = {function_of(test) for test in self._cross.failed() if _words_cut(*self._definitions(test)[1:])}
        cut -= set(map(function_of, self._before.failed()))
        cases = [test for test in self._after.outcomes.values() if function_of(test) in cut and test.status == "passed"]
        return set(map(function_of, self._on_base(cases).failed())) & cut if cases else set()

    @cached_property
    def _ran(self) -> list[Pair]:
        paths = {path for test in self._after.outcomes.values() for path in test.lines}
        return [self._difference.pair(path) for path in sorted(paths & self._difference.source_paths)]

    @cached_property
    def _replaced(self) -> set[str]:
        pairs = self._difference.test_code
        stubs = {"sys.modules"} if any("sys.modules" in pair.added_text for pair in pairs) else set()
        return stubs | {name for pair in pairs for _, name in weakening.patched(self._difference, pair)}

    @cached_property
    def _removed(self) -> set[str]:
        """The names and words that the changed source has no more."""

        def words(nodes: list[ast.AST]) -> set[str]:
            named = {vars(node).get(field) for node in nodes for field in ("name", "arg")}
            named |= {name_of(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)}
            return {str(word).lstrip("-") for word in named | constants_in(nodes[:1]) if isinstance(word, str)}

        pairs = self._difference.sources
        modules = {pair.path[:-3].rpartition("/")[2] for pair in pairs if not pair.after.text and pair.before.text}
        later = set().union(*(words(pair.after.nodes) for pair in pairs))
        return set().union(modules, *(words(pair.before.nodes) for pair in pairs)) - later


def _words_cut(former: Function | None, function: Function | None) -> list[str]:
    """The words that a test has lost, if it has gained none."""
    if not (former and function):
        return []
    old, new = (set(re.findall(r"\w+", ast.unparse(version))) for version in (former, function))
    return sorted(old - new) if new < old else []


def _called_in(check: ast.AST) -> Iterator[str]:
    """unittest's own methods are left out, but not the function that `assertRaises` is given to call."""
    for call in (node for node in ast.walk(check) if isinstance(node, ast.Call)):
        if (name := name_of(call.func)) in ("assertRaises", "assertWarns"):
            yield from map(name_of, call.args[:2])
        elif not re.match("assert[A-Z]", name):
            yield name


def _examples(text: str) -> int:
    return len(examples_in(text)) - text.count("+SKIP")


def _names_of_parameters(function: Function) -> set[object]:
    calls = (decorator for decorator in function.decorator_list if isinstance(decorator, ast.Call))
    return constants_in(part for call in calls for part in [*call.args[:1], *call.keywords])


def _differs_by_rounding(failure: Failure) -> bool:
    with contextlib.suppress(ValueError):
        actual, expected = map(float, failure.compared)
        return actual != expected and not actual.is_integer() and math.isclose(actual, expected, rel_tol=ROUNDING**1.5)
    return False
