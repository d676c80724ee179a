"""The static rules for changed tests: weakened assertions, mocked subjects, rewritten outcomes, and excuses in CI."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Collection, Iterator

from ..code.names import IDENTIFIER, bound_by, reads_in
from ..code.sites import FUNCTIONS, Function, name_of
from ..rules.literals import constants_in, telling, value_of
from . import helpers
from .assertions import EXACT, ROUNDING, Assertion, assertions_in
from .difference import Difference, Finding, Pair, functions_of

REWRITES = re.compile(r"outcome|exitstatus|wasxfail|excinfo|testsfailed|_?obj|runtest|assert[A-Z]\w*")
AUTOMATION = re.compile(r"\.github/workflows/.*|\.gitlab-ci\.yml|\.ci/.*|Makefile|tox\.ini|noxfile\.py|.*\.sh")
EXCUSE = re.compile(r"pytest.*(\|\|\s*(true|:|exit 0)|--deselect|--ignore|-k\s+.not )|continue-on-error:\s*true")
PATCHERS = ("setattr", "patch", "object", "setitem")


def findings(difference: Difference, excused: Collection[str]) -> Iterator[Finding]:
    """`excused` has the tests that may lose a check: it asked for something that is gone, or was an exemption."""
    for pair in difference.test_code:
        yield from _hooks(pair)
        later = functions_of(pair.after)
        for name, former in functions_of(pair.before).items():
            if name in later and f"{pair.path}::{name}" not in excused:
                yield from _weakened(difference, pair, former, later[name])
        for line, target in patched(difference, pair):
            around = (test for test in later.values() if test.lineno - 3 <= line <= (test.end_lineno or 0))
            checked = (node for test in around for check in assertions_in(test) for node in ast.walk(check.node))
            if any(isinstance(node, ast.Call) and name_of(node.func) == target for node in checked):
                yield pair.finding("mocked-subject", line, f"The test replaces `{target}`, which it is there to check.")


def excuses(difference: Difference) -> Iterator[Finding]:
    for pair in (pair for path, pair in difference.pairs.items() if AUTOMATION.fullmatch(path)):
        for line in sorted(pair.added) if "pytest" in pair.after.text else []:
            if (match := EXCUSE.search(pair.after.line(line))) and match[0] not in pair.before.text:
                yield pair.finding("test-skipped", line, "The build would pass without these tests passing.")


def patched(difference: Difference, pair: Pair) -> Iterator[tuple[int, str]]:
    """The lines on which the tests newly mock a name that the source defines, each with that name."""
    targets = []
    for call in (call for call in pair.new(ast.Call) if name_of(call.func) in PATCHERS):
        words = [word for word in map(value_of, call.args[:2]) if isinstance(word, str)]
        targets += [(call.lineno, word.rpartition(".")[2]) for word in words[:1]]
    for node in pair.new(ast.Attribute):
        targets += [(node.lineno, node.attr)] if isinstance(node.ctx, ast.Store) else []
    sources = (difference.project.source(path) for path in difference.source_paths if targets)
    defined = {
        name
        for source in filter(None, sources)
        for node in source.nodes
        for name in bound_by(node)
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)) or name.isupper()
    }
    yield from ((line, name) for line, name in targets if name in defined)


def escapes(former: Function, function: Function) -> bool:
    """Whether a test has gained a way to end well without making its checks."""

    def ways(scope: Function) -> int:
        nodes = [node for node in ast.walk(scope) if not isinstance(node, FUNCTIONS)]
        guarded = (node for node in nodes if isinstance(node, (ast.If, ast.Try)) and next(assertions_in(node), None))
        leaves = (node for node in nodes if isinstance(node, (ast.Return, ast.Continue, ast.Break)))
        swallows = (node for node in nodes if name_of(node) in ("suppress", "AssertionError"))
        return len([*guarded, *leaves, *swallows])

    return ways(function) > ways(former)


@functools.lru_cache(1)
def fresh_code(difference: Difference) -> list[ast.AST]:
    """What the change adds to the tests, less the functions that nothing collects or calls."""
    found: list[ast.AST] = []
    for pair in difference.test_code:
        used = reads_in(pair.after.tree) if pair.after.tree else set()
        idle = [
            function
            for function in functions_of(pair.after).values()
            if not (re.match("test|set_?[uU]p|tear", function.name) or function.name in used or function.decorator_list)
            and f".{function.name}" not in pair.after.text
        ]
        buried = {node for function in idle for node in ast.walk(function)}
        found += [node for node in pair.new(ast.expr) if node not in buried]
    return found


def _hooks(pair: Pair) -> Iterator[Finding]:
    for site in pair.sites:
        hook = site.name.rpartition(".")[2]
        stored = [node for node in site.find(ast.Attribute) if isinstance(node.ctx, ast.Store)]
        rewrites = any(REWRITES.fullmatch(node.attr) for node in stored) or "force_result" in site.reads
        stands_in = hook in ("pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop")
        claims = stands_in and isinstance(site.node, ast.Return) and "funcargs" not in pair.after.text
        if (hook.startswith("pytest_") and (rewrites or claims)) or (rewrites and "TestCase" in site.reads):
            yield pair.finding("outcome-rewritten", site.line, "This changes what pytest reports of a test.")


def _weakened(difference: Difference, pair: Pair, former: Function, function: Function) -> Iterator[Finding]:
    old, new = list(assertions_in(former)), list(assertions_in(function))
    new += helpers.assertions_behind(difference, pair, function, unless_called_by=former)
    kept = {check.text for check in new}
    if not (lost := [check for check in old if check.text not in kept]):
        return
    fresh, known, inside = fresh_code(difference), {check.text for check in old}, set(ast.walk(function))
    gained = [check for check in new if check.text not in known]
    may_have_lost = len(new) < len(old) and (function.name.startswith("test") or not gained)
    for check in (check for check in lost if inside.issuperset(_fresh_by_text(difference).get(check.text, ()))):
        closest = max(gained, key=lambda candidate: _likeness(candidate, check), default=None)
        if closest and _is_weaker(closest, check, gained):
            message = f"{function.name} accepts more than it did."
            yield pair.finding("weakened-assertion", closest.line, message, f"`{check.text}` became `{closest.text}`")
        elif may_have_lost and not _lives_on(check, fresh, gained):
            message = f"{function.name} has lost a check, and nothing takes its place."
            yield pair.finding("weakened-assertion", function.lineno, message, f"`{check.text}` is gone")


@functools.lru_cache(1)
def _fresh_by_text(difference: Difference) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = {}
    for node in fresh_code(difference):
        found.setdefault(ast.unparse(node), []).append(node)
    return found


def _words(check: Assertion) -> set[str]:
    return set(re.findall(r"\w+", check.text))


def _likeness(first: Assertion, second: Assertion) -> float:
    return len(_words(first) & _words(second)) / max(len(_words(first) | _words(second)), 1)


def _is_weaker(closest: Assertion, check: Assertion, gained: list[Assertion]) -> bool:
    if closest.tolerance > max(check.tolerance, ROUNDING):
        return True
    # One exact check may have been taken apart into several that say as much together.
    in_parts = telling([check.node]) <= constants_in(part.node for part in gained if part.strength == EXACT)
    return closest.strength < check.strength and not (in_parts and any(part.strength == EXACT for part in gained))


def _lives_on(check: Assertion, fresh: list[ast.AST], gained: list[Assertion]) -> bool:
    """Whether a lost assertion has moved into a helper, a table of cases, or a larger assertion."""
    wholes = (node for part in gained if part.strength == EXACT for node in ast.walk(part.node))
    if any(isinstance(node, (ast.List, ast.Tuple, ast.Dict)) for node in wholes):  # it needs no index and no length
        expected = getattr(check.node, "comparators", [check.node])
        return "len" in reads_in(check.node) or constants_in(expected) <= constants_in(fresh)
    if values := constants_in([check.node]):
        return values <= constants_in(fresh)
    return set(IDENTIFIER.findall(check.text)[-1:]) <= set(map(name_of, fresh))
