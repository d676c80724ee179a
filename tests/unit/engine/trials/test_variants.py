"""Candidates that are compiled together must behave as they would alone."""

import builtins
import contextlib

import pytest

from pforge.engine import strategies
from pforge.engine.code.live import Live
from pforge.engine.code.sites import sites_of
from pforge.engine.code.source import Source
from pforge.engine.strategies.edit_context import Change, Clues, EditContext
from pforge.engine.trials import variants
from pforge.engine.trials.swap import FunctionSwap

# Nothing here loops without end or grows, whatever one change does to it.
TEXT = """\
LIMIT = 3
def pick(word, size=2):
    head = word[:size]
    if len(word) > LIMIT and size:
        head = head.upper()
    elif not word:
        return None
    return (head,
            size - 1)
"""


class Functions:
    def __init__(self, function):
        self._function = function

    def like(self, _path, code, _line):
        return [self._function] if code.co_name == "pick" else []


def behaviour(function):
    found = []
    for arguments in [("abcdef",), ("ab", 1), ("",)]:
        try:
            found.append(repr(function(*arguments)).partition(" at 0x")[0])
        except Exception as error:
            found.append(type(error))
    return found


def defined(text):
    module = {}
    exec(text, module)
    return module["pick"]


@pytest.fixture(autouse=True)
def switch(monkeypatch):
    monkeypatch.setattr(builtins, variants.SWITCH, 0, raising=False)


def check(text, line, changes=None):
    source, function = Source("a.py", text.encode()), defined(text)
    site = next(site for site in sites_of(source).values() if site.line == line)
    changes = changes or strategies.candidates(EditContext(site, Live(), Clues()), 0)
    swap, compared = FunctionSwap(site, Functions(function), "a.py"), 0
    swap.expect(changes)
    for change in changes:
        with contextlib.suppress(SyntaxError, NameError):
            alone = defined(text[: change.start] + change.text + text[change.end :])
            swap.install(change)
            assert behaviour(function) == behaviour(alone), change.reason
            compared += 1
        swap.remove()
    assert behaviour(function) == behaviour(defined(text))
    return compared


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("indent", ["    ", "\t"])
@pytest.mark.parametrize("line", [2, 3, 4, 5, 6, 8])
def test_variants_behave_like_single_candidates(line, indent):
    assert check(TEXT.replace("    ", indent), line) > 10


def test_a_variant_that_changes_the_scope_or_does_not_parse_harms_no_other():
    at = TEXT.index("    head = word")
    lines = ["size = 1", "LIMIT = 9", "size = 3", "yield", "size = (", "size = 4"]
    assert check(TEXT, 3, [Change(at, at, f"    {line}\n", 1.0, line) for line in lines]) == 5
