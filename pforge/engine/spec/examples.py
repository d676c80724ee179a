"""The examples in Markdown and reStructuredText: doctests, and blocks of Python that assert something."""

from __future__ import annotations

import ast
import contextlib
import doctest
import re
import signal
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import pytest
from _pytest import doctest as pytest_doctest

from .. import config
from ..process import forks
from ..protocol import replies

FENCE = re.compile(r"(?m)^[ \t]*(```+|~~~+).*$")
FENCED = re.compile(r"(?ms)^[ \t]*(?P<fence>```+|~~~+)[ {]*(?:python3?|py)\b[^\n]*\n(?P<code>.*?)^[ \t]*(?P=fence)")
DIRECTIVE = re.compile(
    r"(?m)^(?P<indent>[ \t]*)\.\. (?:code(?:-block)?:: *py.*|testcode::.*)\n(?:[ \t]+:.*\n)*"
    r"(?P<code>(?:[ \t]*\n|(?P=indent)[ \t]+.*\n?)+)"
)
ANY_OUTPUT = doctest.register_optionflag("PFORGE_ANY_OUTPUT")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
SECONDS, IMPORT_SECONDS = 1.0, 20.0  # for one example


def examples_of(path: str) -> doctest.DocTest:
    """A file's examples as one doctest: they share their variables, and run in order."""
    file = Path(config.current().root, path)
    text, found = file.read_text(encoding="utf-8-sig", errors="replace"), []
    with contextlib.suppress(ValueError):  # doctest cannot make them out
        found += doctest.DocTestParser().get_examples(FENCE.sub("", text))
    for block in [*FENCED.finditer(text), *DIRECTIVE.finditer(text)]:
        found += _statements(textwrap.dedent(block["code"]), text.count("\n", 0, block.start("code")))
    found.sort(key=lambda example: example.lineno)
    return doctest.DocTest(found, {"__name__": "__main__"}, file.name, str(file), 0, text)


def _statements(code: str, line: int) -> Iterator[doctest.Example]:
    with contextlib.suppress(SyntaxError, ValueError):
        tree = ast.parse(code)
        for node in tree.body if any(isinstance(node, ast.Assert) for node in ast.walk(tree)) else ():
            yield doctest.Example(ast.unparse(node), "", lineno=line + node.lineno - 1, options={ANY_OUTPUT: True})


class Checker(doctest.OutputChecker):
    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        return bool(optionflags & ANY_OUTPUT) or super().check_output(want, got, optionflags)


class Document(pytest.Module):
    """Makes a file's examples a test."""

    obj = None

    def collect(self) -> Iterator[pytest.Item]:
        test = examples_of(config.project_path(str(self.path)) or "")
        runner = pytest_doctest._get_runner(Checker(), verbose=False, optionflags=FLAGS, continue_on_failure=False)
        if test.examples:
            yield pytest_doctest.DoctestItem.from_parent(cast(Any, self), name="examples", runner=runner, dtest=test)


class Endless(BaseException):
    pass


class _Runner(doctest.DocTestRunner):
    def __init__(self) -> None:
        super().__init__(Checker(), verbose=False, optionflags=FLAGS)
        self.flaws: list[replies.FailedExample] = []

    def report_start(self, out: Any, test: doctest.DocTest, example: doctest.Example) -> None:
        signal.setitimer(signal.ITIMER_REAL, IMPORT_SECONDS if "import " in example.source else SECONDS)

    def report_failure(self, out: Any, test: doctest.DocTest, example: doctest.Example, got: str) -> None:
        actual, expected = got.strip() or "nothing", example.want.strip() or "nothing"
        self._note(example, f"gives {actual:.100} instead of {expected:.100}")

    def report_unexpected_exception(self, out: Any, test: Any, example: doctest.Example, exc_info: Any) -> None:
        if exc_info[0] is Endless:
            self._note(example, "does not end")
            raise Endless
        self._note(example, f"raises {exc_info[0].__name__}")

    def _note(self, example: doctest.Example, what: str) -> None:
        text = f"the example `{example.source.strip():.100}` {what}"
        self.flaws.append({"line": example.lineno + 1, "text": text, "identity": example.source + example.want})


def failing(path: str, seconds: float) -> list[replies.FailedExample] | None:
    """The examples of a file that fail, or None if time runs out."""

    def interrupt(*_: object) -> None:
        raise Endless

    def run() -> list[replies.FailedExample]:
        signal.signal(signal.SIGALRM, interrupt)
        runner = _Runner()
        with contextlib.suppress(Endless):
            runner.run(examples_of(path))
            signal.setitimer(signal.ITIMER_REAL, 0)
        return runner.flaws

    end = forks.now() + seconds
    found = forks.in_fork(run, seconds)
    died = found is None and forks.now() < end
    return [{"line": 1, "text": "its examples end the interpreter", "identity": ""}] if died else found
