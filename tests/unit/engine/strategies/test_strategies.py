"""Every strategy's own examples, with live values taken from a real run."""

import sys
from traceback import extract_tb

import pytest

from pforge.engine import strategies
from pforge.engine.code.live import Live
from pforge.engine.code.sites import site_at, sites_of
from pforge.engine.code.source import Source
from pforge.engine.protocol.outcomes import HANG, Failure
from pforge.engine.strategies.edit_context import Clues, EditContext, Example
from pforge.engine.suite import upgrades

MOST_STEPS = 5000
EXAMPLES = [
    pytest.param(strategy, example, id=f"{strategy.name}-{number}")
    for strategy in strategies.strategies()
    for number, example in enumerate(strategy.examples)
]


class Endless(BaseException):
    pass


def raises(kind, function, *arguments):
    try:
        function(*arguments)
    except kind:
        return
    raise AssertionError("nothing was raised")


def run(text, check, lines=()):
    """The failure, if there is one, and the values that the lines saw."""
    module, arrivals, steps = {"raises": raises}, [], iter(range(MOST_STEPS))

    def trace(frame, event, _):
        if frame.f_code.co_filename != "example.py":
            return None
        if next(steps, None) is None:
            raise Endless
        if event == "line" and frame.f_lineno in lines and len(arrivals) < 5:
            arrivals.append(dict(frame.f_locals))
        return trace

    sys.settrace(trace)
    try:
        exec(compile(text, "example.py", "exec"), module)
        exec(check, module)
        failure = None
    except (Exception, Endless) as error:
        kind = HANG if isinstance(error, Endless) else type(error).__name__
        missing = error.name if isinstance(error, ModuleNotFoundError) else ""
        frames = [
            ("example.py", frame.lineno) for frame in extract_tb(error.__traceback__) if frame.filename == "example.py"
        ]
        failure = Failure(kind, str(error), frames, missing=missing, gone=upgrades.gone(error, ""))
    finally:
        sys.settrace(None)
    if failure and failure.kind == "AssertionError" and " == " in check:
        failure.compared = [repr(eval(side, module)) for side in check.removeprefix("assert ").split(" == ")]
    return failure, Live(module, arrivals)


def context_of(example):
    source = Source("example.py", f"{example.broken}\n".encode())
    line = next(number for number, text in enumerate(source.lines, 1) if text.endswith("#!\n"))
    site = next((site for site in sites_of(source).values() if site.line == line), None) or site_at(source, line, 0)
    failure, live = run(source.text, example.check, site.lines)
    assert failure, "the broken code must fail its check"
    older = [Source("example.py", f"{example.older}\n".encode())] if example.older else []
    return EditContext(
        site, live, Clues(failure, frozenset(example.check.replace("(", " ").replace(",", " ").split()), older)
    )


@pytest.mark.filterwarnings("ignore:coroutine")
@pytest.mark.parametrize(("strategy", "example"), EXAMPLES)
def test_a_strategy_mends_its_example(strategy, example):
    context = context_of(example)
    text = context.source.text
    changes = (
        change
        for first in strategies.weighed(strategy, context)
        for change in (first, *first.followers)
        if not change.lead
    )
    offers = (text[: change.start] + change.text + text[change.end :] for change in changes)
    assert any(example.fixed in offer and run(offer, example.check)[0] is None for offer in offers)


def test_every_strategy_has_an_example():
    assert all(strategy.examples for strategy in strategies.strategies())


def test_depths_are_disjoint_and_likeliest_first():
    context = context_of(
        next(strategy for strategy in strategies.strategies() if strategy.name == "missing-guard").examples[0]
    )
    depths = [strategies.candidates(context, depth) for depth in range(3)]
    spans = [change[:3] for changes in depths for change in changes]
    assert len(spans) == len(set(spans)) > 100
    assert all(changes == sorted(changes, key=lambda change: -change.weight) for changes in depths)


FARES = ", ".join(f"'zone{letter}': {10 * number}" for number, letter in enumerate("abcdefghijklmnop", 3))
AMONG_THE_FIRST = {
    "the entry that the test names": Example(
        f"T = {{{FARES}}}  #!", "'zoneb': 39", "zoneb = 'zoneb'; assert T[zoneb] in [39]"
    ),
    "the number that the failure shows": Example(f"T = {{{FARES}}}  #!", "'zonep': 87", "assert T['zonep'] == 87"),
    "another type than the one that the error names": Example(
        "def f(a, b, c, d, e, g, z):\n    a + b + c + d + e + g, z\n    found = a  #!\n    return found.real",
        "found = z",
        "f(*'abcdeg', 1)",
    ),
    "the keyword's namesake": Example(
        "def f(a, b, c, d, e, g, key):\n    key\n    return dict(key=a, a=a, b=b, c=c, d=d, e=e, g=g)  #!",
        "key=key",
        "assert f(1, 2, 3, 4, 5, 6, len)['key'] is len",
    ),
}


@pytest.mark.parametrize("example", AMONG_THE_FIRST.values(), ids=AMONG_THE_FIRST)
def test_a_long_statement_has_its_likeliest_edit_among_the_first(example):
    context = context_of(example)
    offers = [context.source.replaced(*change[:3]) for change in strategies.candidates(context, 0)[:5]]
    assert any(example.fixed in offer for offer in offers)
