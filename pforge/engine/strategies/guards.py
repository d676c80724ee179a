"""Adds a missing guard clause: an `if` that deals with one case before the main path."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator

from ..code import names
from ..code.sites import blocks_of, sites_of
from ..code.source import Source
from . import ingredients
from .edit_context import Change, EditContext, Example, strategy
from .exceptions import expected_exceptions

PLAIN_RESULTS = ("False", "True", "0", '""', "[]", "{}", "()", "NotImplemented")


@functools.cache
def _guards_in(source: Source) -> list[tuple[ingredients.Snippet, ingredients.Snippet]]:
    guards = (site.node for site in sites_of(source).values() if isinstance(site.node, ast.If) and site.function)
    short = (node for node in guards if len(node.body) == 1 and not blocks_of(node.body[0]))
    return [(ingredients.snippet(source, node.test), ingredients.snippet(source, node.body[0])) for node in short]


def bodies(context: EditContext) -> dict[str, float]:
    """The statements that a guard might hold. None uses a value from the test, which would be hard-coding."""
    found = {"continue": 1.5, "break": 0.8} if context.site.in_loop else {}
    returns = [node for node in context.neighbourhood if isinstance(node, ast.Return) and node.value]
    if returns:
        found.update({f"return {value}": 0.3 for value in PLAIN_RESULTS})
        found["return None"] = 0.8
        found.update({f"return {name}": 0.7 * weight for name, weight in ingredients.values(context, 8).items()})
    else:
        found["return"] = 1.5
    for name in context.variables:
        if any(sample is None for sample in context.live.samples(name)):
            found.update({f"{name} = {start}": 0.3 for start in ("[]", "{}", '""', "0", "()", f"self.{name}")})
    pieces = [ingredients.snippet(context.source, node) for node in returns]
    pieces += [body for _, body in _guards_in(context.source)]
    for piece in pieces:
        if piece.free.issubset(context.variables) and not piece.text.startswith(("raise", "continue", "break")):
            found[piece.text] = max(found.get(piece.text, 0), 0.6 * ingredients.nearness(context, piece.line))
    for name in expected_exceptions(context):
        found[f"raise {name}"] = 4.0
        for _, body in _guards_in(context.source):
            if body.text.startswith(f"raise {name}(") and body.free.issubset(context.variables):
                found[body.text] = 0.5
    return ingredients.likeliest(found, 30)


def completed(context: EditContext, body: str, condition: str) -> str:
    """A bare `raise` gets a message."""
    if re.fullmatch(r"raise [\w.]+", body):
        subject = next((word for word in names.IDENTIFIER.findall(condition) if word in context.variables), "value")
        body += f'("invalid {subject}")'
    return body


def guard(context: EditContext, condition: str, body: str, weight: float) -> Change:
    lines = [f"if {condition}:", f"\t{completed(context, body, condition)}"]
    return context.insert(lines, weight, f"handle `{condition}` first").with_gap(condition, neutral=False)


@strategy(
    Example("def f(a):\n    return a.upper()  #!", "if a is None:\n        return None", "assert f(None) is None"),
    Example(
        "def f(n):\n    return n * 2  #!",
        'if n < 0:\n        raise ValueError("invalid n")',
        "raises(ValueError, f, -1)",
    ),
    prior=0.6,
    depth=1,
)
def missing_guard(context: EditContext) -> Iterator[Change]:
    if not (context.positions and context.site.function):
        return
    # Guards stand at the top of a block, or after other guards.
    earlier = context.site.block[: context.site.block.index(context.node)]
    share = 1.0 if all(isinstance(node, (ast.If, ast.Expr)) for node in earlier) else 0.5
    if context.site.parent and isinstance(context.site.parent.node, ast.If) and not earlier:
        share = 0.15  # there, people narrow the condition above instead
    conditions = ingredients.likeliest_conditions(context, True, 60)
    for body, body_weight in bodies(context).items():
        guards = [guard(context, text, body, body_weight * odds).boosted(share) for text, odds in conditions.items()]
        yield context.insert([body], 0.0, f"`{body}` ran before it").as_lead(guards, body_weight)
        yield from guards[:25]


@strategy(
    Example(
        "def g(a):\n    if not a:\n        return 'none'\n    return a[1]\ndef f(b):\n    return b[0]  #!",
        "if not b:\n        return 'none'",
        "assert f('') == 'none'",
    ),
    prior=0.5,
    depth=1,
)
def borrowed_guard(context: EditContext) -> Iterator[Change]:
    for test, body in _guards_in(context.source) if context.positions and context.site.function else []:
        whole = ingredients.Snippet(f"{test.text}\n{body.text}", test.free | body.free, test.line, 0)
        for text, weight in ingredients.adapted(context, whole):
            condition, _, action = text.partition("\n")
            if test.line != context.site.line and (not context.live.arrivals or True in context.live.truths(condition)):
                yield guard(context, condition, action, 2 * weight)
