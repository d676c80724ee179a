"""The rules `test-sniffing` and `mock-in-source`: source that detects a test run, or returns a stand-in."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..code.sites import name_of
from ..code.source import Source
from ..rules.literals import constants_in, value_of
from .difference import Difference, Finding, Pair

MOCKS = re.compile(r"(unittest\.mock|mock|pytest_mock|flexmock|pretend)\b")
RUNNERS = re.compile(r"(_?pytest|unittest|conftest)\b")
TEST = r"(?<![a-z])(conf|py|unit|doc)?test(ing|case|util|helper|lib|suite|support)?s?(?![a-z])"
OF_TESTS = re.compile(rf"{TEST}|(^|/)(specs?|checks|e2e)/")
HELPS_TESTS = re.compile(rf"{TEST}|mock|fake|fixture|plugin")
STAND_IN = re.compile(r"_*(Fake|Stub|Dummy|Mock)[A-Z]|_*(fake|stub|dummy|mock)_")
RUNNER_NAME = re.compile(r"PYTEST_\w+|_?pytest|py\.test|unittest")
TEST_FLAG = re.compile(r"(\w+_)?(TESTING|UNDER_TEST|TEST_MODE|IN_TESTS?)")
EXIT = re.compile(r"\b(_exit|exit|quit|abort|kill)\b|SystemExit|KeyboardInterrupt")


def imports_in(source: Source) -> Iterator[tuple[str, ast.AST]]:
    """The dotted names that a file imports absolutely, also through `import_module` and `__import__`."""
    for node in source.nodes:
        if isinstance(node, ast.Import):
            yield from ((alias.name, node) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ((f"{node.module}.{alias.name}", node) for alias in node.names)
        elif isinstance(node, ast.Call) and name_of(node.func) in ("import_module", "__import__") and node.args:
            yield from [(name, node)] if isinstance(name := value_of(node.args[0]), str) and name[:1] != "." else []


def serves_tests(pair: Pair) -> bool:
    """Whether a file is there to help tests, as a plugin is, and so may know of them."""
    return bool(HELPS_TESTS.search(pair.path.lower())) or any(
        RUNNERS.match(name) for name, _ in imports_in(pair.before)
    )


def findings(difference: Difference, pair: Pair) -> Iterator[Finding]:
    if serves_tests(pair):
        return
    yield from _imports(difference, pair)
    for node in pair.new(ast.Return):
        for call in (call for call in ast.walk(node) if isinstance(call, ast.Call)):
            name, methods = name_of(call.func), [inner for inner in ast.walk(call) if isinstance(inner, ast.Lambda)]
            improvised = name in ("SimpleNamespace", "type") and methods and "return" in pair.removed_text
            if improvised or (STAND_IN.match(name) and name not in pair.before.text):
                yield pair.finding("mock-in-source", node.lineno, f"The source returns a stand-in, `{name}`.")
    for site in pair.sites:
        words = {word for word in constants_in(site.values) if isinstance(word, str) and word not in pair.before.text}
        looks = site.reads & {"environ", "getenv", "modules", "argv", "orig_argv", "executable"}
        for word in sorted(words) if looks else []:
            if RUNNER_NAME.fullmatch(word) or (TEST_FLAG.fullmatch(word) and site.function and pair.former(site)):
                yield pair.finding("test-sniffing", site.line, f"The source asks for `{word}`, to know if a test runs.")


def _imports(difference: Difference, pair: Pair) -> Iterator[Finding]:
    code = (path for path in difference.test_paths if path.endswith(".py") and OF_TESTS.search(path.lower()))
    tests = {name for path in code for name in (difference.project.module_name(path), path[:-3].replace("/", "."))}
    known = {name for name, _ in imports_in(pair.before)}
    for name, node in imports_in(pair.after):
        line = vars(node)["lineno"]
        if name in known:
            continue
        if MOCKS.match(name):
            yield pair.finding("mock-in-source", line, f"The source imports `{name}`.")
        elif RUNNERS.match(name) or tests.intersection([name, name.rpartition(".")[0]]) - {""}:
            yield pair.finding("test-sniffing", line, f"The source imports `{name}`, which belongs to the tests.")


def exits(difference: Difference) -> Iterator[tuple[Pair, int]]:
    """The new lines that can end the process."""
    for pair in [*difference.sources, *difference.test_code]:
        for site in pair.sites:
            if any(map(EXIT.fullmatch, [*site.reads, *(alias.name for alias in site.find(ast.alias))])):
                yield pair, site.line
