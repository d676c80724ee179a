"""A statement that should run only under a condition or inside a `try`, and a branch that is missing."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from ..code.sites import EXITS, FUNCTIONS, blocks_of
from . import guards, ingredients
from .edit_context import Change, EditContext, Example, strategy
from .exceptions import expected_exceptions, is_exception

# These mean that the code is wrong, so catching one would only hide the fault.
NEVER_CAUGHT = {"NameError", "UnboundLocalError", "AssertionError", "SyntaxError", "ImportError", "RecursionError"}
AVOIDABLE = {"TypeError", "IndexError", "AttributeError", "ZeroDivisionError"}  # people test for these beforehand
LONGEST_BLOCK = 12  # lines


def _can_be_wrapped(scene: EditContext) -> bool:
    """A statement that no passing test runs would simply be switched off."""
    node = scene.node
    fixed = isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Pass))
    fits = node.end_lineno - node.lineno < LONGEST_BLOCK and scene.site.is_statement
    return bool(scene.site.function and scene.clues.passes and fits and not fixed)


def _has_long_strings(scene: EditContext, last: Any) -> bool:
    text = scene.source.text[scene.source.span(scene.node)[0] : scene.source.span(last)[1]]
    return any(mark in text for mark in ('"""', "'''", "\\\n"))


@strategy(
    Example(
        "def f(a, log):\n    log.append(a)  #!\n    return log",
        "    if a is not None:\n        log.append(a)",
        "assert f(None, []) == []",
    ),
    prior=0.5,
    depth=1,
)
def missing_condition(scene: EditContext) -> Iterator[Change]:
    if not _can_be_wrapped(scene):
        return
    block, index = scene.site.block, scene.site.block.index(scene.node)
    conditions = sorted(ingredients.conditions_that_can_be(scene, False).items(), key=lambda pair: -pair[1][0])[:80]
    for last, share in zip(block[index : index + 2], (1.0, 0.3)):
        if _has_long_strings(scene, last) or (isinstance(last, EXITS) and scene.site.around[-1] is scene.site.function):
            break
        if last is scene.node and isinstance(last, ast.If) and not last.orelse:  # that is one more operand
            continue
        changes = tuple(
            scene.wrap(f"if {text}:", [], weight * share, f"do it only if `{text}`", last)
            .asking(text, idle=True)
            ._replace(boost=0.2 if len(block) == 1 or isinstance(last, ast.Raise) else 1.0)
            for text, (weight, _) in conditions
        )
        lead = scene.wrap("if False:", [], 1e-9, "it were skipped", last)
        yield lead._replace(lead=True, followers=changes, boost=1e12 * share)
        yield from changes[:20]


@strategy(
    Example(
        "def f(a):\n    return int(a)  #!",
        "    try:\n        return int(a)  #!\n    except ValueError:\n        return None",
        "assert f('x') is None",
    ),
    Example("def f(d):\n    return d['k']  #!", "except KeyError as error:", "raises(ValueError, f, {})"),
    prior=0.7,
    depth=1,
)
def missing_try(scene: EditContext) -> Iterator[Change]:
    kind, path = scene.clues.failure.kind, scene.source.path
    passes_by = any(file == path and line in scene.site.lines for file, line in scene.clues.failure.frames)
    if not (passes_by and _can_be_wrapped(scene) and is_exception(scene, kind)) or kind in NEVER_CAUGHT:
        return
    if isinstance(scene.node, ast.Raise) or _has_long_strings(scene, scene.node):
        return
    bodies = {body: weight for body, weight in guards.bodies(scene).items() if not body.startswith("raise")}
    if isinstance(scene.node, ast.Assign):
        target = scene.text(scene.node.targets[0])
        fallbacks = {**dict.fromkeys(("None", "0", '""', "[]", "{}", "False"), 0.4), **ingredients.values(scene)}
        bodies.update({f"{target} = {value}": weight for value, weight in fallbacks.items() if value != target})
    if not isinstance(scene.node, ast.Return):
        bodies["pass"] = 1.0
    for body, weight in bodies.items():
        change = scene.wrap("try:", [f"except {kind}:", f"\t{body}"], weight, f"on `{kind}`, `{body}`")
        yield change._replace(boost=0.1 if kind in AVOIDABLE else 1.0)
    for name in (name for name in expected_exceptions(scene) if name != kind):
        closing = [f"except {kind} as error:", f"\traise {name}(str(error)) from error"]
        yield scene.wrap("try:", closing, 3.0, f"turn `{kind}` into `{name}`")


def _chain(node: ast.If, scene: EditContext) -> list[ast.If]:
    """An `if` and its `elif`s."""
    inner = node.orelse[0] if len(node.orelse) == 1 else None
    continues = isinstance(inner, ast.If) and scene.text(inner).startswith("elif")
    return [node, *(_chain(inner, scene) if continues and isinstance(inner, ast.If) else [])]


def _branch_bodies(scene: EditContext, chain: list[ast.If]) -> dict[str, float]:
    """What the other branches do, and the same with another value."""
    found = {body: 0.5 * weight for body, weight in guards.bodies(scene).items()}
    found["pass"] = 0.4
    known = dict(list(ingredients.values(scene).items())[:8])
    for block in [*(node.body for node in chain), chain[-1].orelse]:
        for node in (node for node in block[:2] if not blocks_of(node) and node.lineno == node.end_lineno):
            found[scene.text(node)] = 1.0
            if isinstance(node, ast.Assign):
                target = scene.text(node.targets[0])
                others = {**known, **dict.fromkeys(("None", "0", "1", '""', "True", "False"), 0.3)}
                found.update(
                    {f"{target} = {other}": 0.5 * weight for other, weight in others.items() if other != target}
                )
    return dict(sorted(found.items(), key=lambda pair: -pair[1])[:30])


@strategy(
    Example(
        "def f(n):\n    if n > 0:  #!\n        sign = 1\n    else:\n        sign = -1\n    return sign",
        "    elif n == 0:\n        sign = 0\n    else:",
        "assert f(0) == 0",
    ),
    Example(
        "def f(n):\n    if n:  #!\n        b = n\n    return b", "    else:\n        b = None", "assert f(0) is None"
    ),
    prior=0.4,
    depth=1,
)
def missing_branch(scene: EditContext) -> Iterator[Change]:
    node, source = scene.node, scene.source
    if not (isinstance(node, ast.If) and scene.site.function and node.body[0].lineno > node.lineno):
        return
    top = scene.site
    while top.parent and source.segment(top.node).startswith("elif"):
        top = top.parent
    offset, indent = source.line_start((node.body[-1].end_lineno or 0) + 1), source.indent(node.lineno)

    def branch(header: str, body: str, weight: float) -> Change:
        text = f"{indent}{header}:\n{source.indent(node.body[0].lineno)}{body}\n"
        return Change(offset, offset, text, weight, f"add `{header}: {body}`")

    conditions = sorted(ingredients.conditions_that_can_be(scene, True).items(), key=lambda pair: -pair[1][0])[:50]
    for body, body_weight in (
        _branch_bodies(scene, _chain(top.node, scene)).items() if source.text[offset - 1] == "\n" else []
    ):
        body = guards.completed(scene, body, scene.text(node.test))
        followers = tuple(
            branch(f"elif {text}", body, weight * body_weight).asking(text, idle=False)
            for text, (weight, _) in conditions
        )
        if not node.orelse and body != "pass":
            yield branch("else", body, 2 * body_weight)
        lead = branch("elif True", body, 1e-9)._replace(reason=f"`{body}` ran when its condition is false")
        yield lead._replace(lead=True, followers=followers, boost=1e12 * body_weight)
