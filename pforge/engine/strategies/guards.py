"""A guard that is missing: an `if` that deals with one case before the main path."""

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


@functools.cache
def _guards_in(source: Source) -> list[tuple[ingredients.Snippet, ingredients.Snippet]]:
    guards = (site.node for site in sites_of(source).values() if isinstance(site.node, ast.If) and site.function)
    short = (node for node in guards if len(node.body) == 1 and not blocks_of(node.body[0]))
    return [(ingredients.snippet(source, node.test), ingredients.snippet(source, node.body[0])) for node in short]


def bodies(scene: EditContext) -> dict[str, float]:
    """What a guard might do. A value that only the test knows is not among them."""
    found = {"continue": 1.5, "break": 0.8} if scene.site.in_loop else {}
    returns = [node for node in scene.neighbourhood if isinstance(node, ast.Return) and node.value]
    if returns:
        found.update(
            {f"return {empty}": 0.3 for empty in ("False", "True", "0", '""', "[]", "{}", "()", "NotImplemented")}
        )
        found["return None"] = 0.8
        found.update({f"return {name}": 0.7 * weight for name, weight in list(ingredients.values(scene).items())[:8]})
    else:
        found["return"] = 1.5
    for name in scene.variables:
        if any(sample is None for sample in scene.live.samples(name)):
            found.update({f"{name} = {start}": 0.3 for start in ("[]", "{}", '""', "0", "()", f"self.{name}")})
    pieces = [ingredients.snippet(scene.source, node) for node in returns] + [
        body for _, body in _guards_in(scene.source)
    ]
    for piece in pieces:
        if piece.free.issubset(scene.variables) and not piece.text.startswith(("raise", "continue", "break")):
            found[piece.text] = max(found.get(piece.text, 0), 0.6 * ingredients.nearness(scene, piece.line))
    for name in expected_exceptions(scene):
        found[f"raise {name}"] = 4.0
        for _, body in _guards_in(scene.source):
            if body.text.startswith(f"raise {name}(") and body.free.issubset(scene.variables):
                found[body.text] = 0.5
    return dict(sorted(found.items(), key=lambda pair: -pair[1])[:30])


def completed(scene: EditContext, body: str, condition: str) -> str:
    """A bare `raise` gets a message."""
    if re.fullmatch(r"raise [\w.]+", body):
        subject = next((word for word in names.IDENTIFIER.findall(condition) if word in scene.variables), "value")
        body += f'("invalid {subject}")'
    return body


def guard(scene: EditContext, condition: str, body: str, weight: float) -> Change:
    lines = [f"if {condition}:", f"\t{completed(scene, body, condition)}"]
    return scene.insert(lines, weight, f"handle `{condition}` first").asking(condition, idle=False)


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
def missing_guard(scene: EditContext) -> Iterator[Change]:
    if not (scene.positions and scene.site.function):
        return
    # Guards stand at the top of a block, or after other guards.
    earlier = scene.site.block[: scene.site.block.index(scene.node)]
    share = 1.0 if all(isinstance(node, (ast.If, ast.Expr)) for node in earlier) else 0.5
    if scene.site.parent and isinstance(scene.site.parent.node, ast.If) and not earlier:
        share = 0.15  # there, people narrow the condition above instead
    conditions = sorted(ingredients.conditions_that_can_be(scene, True).items(), key=lambda pair: -pair[1][0])[:60]
    for body, body_weight in bodies(scene).items():
        guards = tuple(
            guard(scene, text, body, weight * body_weight)._replace(boost=share) for text, (weight, _) in conditions
        )
        lead = scene.insert([body], 1e-9, f"`{body}` ran before it")
        yield lead._replace(lead=True, followers=guards, boost=1e12 * body_weight)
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
def borrowed_guard(scene: EditContext) -> Iterator[Change]:
    for test, body in _guards_in(scene.source) if scene.positions and scene.site.function else []:
        whole = ingredients.Snippet(f"{test.text}\n{body.text}", test.free | body.free, test.line, 0)
        for text, weight in ingredients.adapted(scene, whole):
            condition, _, action = text.partition("\n")
            if test.line != scene.site.line and (not scene.live.arrivals or True in scene.live.truths(condition)):
                yield guard(scene, condition, action, 2 * weight)
