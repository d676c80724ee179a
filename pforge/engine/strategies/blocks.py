"""Wraps a statement in a missing `if` or `try`, and adds a missing `elif` or `else` branch."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..code.sites import DEFINITIONS, EXITS, blocks_of
from ..code.source import has_long_string
from . import guards, ingredients
from .edit_context import Change, EditContext, Example, strategy
from .exceptions import NEVER_CAUGHT, expected_exceptions, is_exception

AVOIDABLE = {"TypeError", "IndexError", "AttributeError", "ZeroDivisionError"}  # people test for these beforehand
LONGEST_BLOCK = 12  # lines


def _can_be_wrapped(context: EditContext) -> bool:
    """A passing test must run the statement: otherwise any false condition would pass, by switching it off."""
    node = context.node
    fixed = isinstance(node, (*DEFINITIONS, ast.Import, ast.ImportFrom, ast.Pass))
    fits = node.end_lineno - node.lineno < LONGEST_BLOCK and context.site.is_statement
    return bool(context.site.function and context.clues.passes and fits and not fixed)


@strategy(
    Example(
        "def f(a, log):\n    log.append(a)  #!\n    return log",
        "    if a is not None:\n        log.append(a)",
        "assert f(None, []) == []",
    ),
    prior=0.5,
    depth=1,
)
def missing_condition(context: EditContext) -> Iterator[Change]:
    if not _can_be_wrapped(context):
        return
    block, index = context.site.block, context.site.block.index(context.node)
    start, conditions = context.source.span(context.node)[0], ingredients.likeliest_conditions(context, False, 80)
    for last, share in zip(block[index : index + 2], (1.0, 0.3)):
        ends_function = isinstance(last, EXITS) and context.site.around[-1] is context.site.function
        if ends_function or has_long_string(context.source.text[start : context.source.span(last)[1]]):
            break
        if last is context.node and isinstance(last, ast.If) and not last.orelse:  # `missing_operand` covers this
            continue
        boost = 0.2 if len(block) == 1 or isinstance(last, ast.Raise) else 1.0
        changes = []
        for text, weight in conditions.items():
            change = context.wrap(f"if {text}:", [], weight * share, f"do it only if `{text}`", last)
            changes.append(change.with_gap(text, neutral=True).boosted(boost))
        yield context.wrap("if False:", [], 0.0, "it were skipped", last).as_lead(changes, share)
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
def missing_try(context: EditContext) -> Iterator[Change]:
    kind = context.clues.failure.kind
    if not (context.in_traceback and _can_be_wrapped(context) and is_exception(context, kind)) or kind in NEVER_CAUGHT:
        return
    if isinstance(context.node, ast.Raise) or has_long_string(context.text(context.node)):
        return
    bodies = {body: weight for body, weight in guards.bodies(context).items() if not body.startswith("raise")}
    if isinstance(context.node, ast.Assign):
        target = context.text(context.node.targets[0])
        fallbacks = {**dict.fromkeys(("None", "0", '""', "[]", "{}", "False"), 0.4), **ingredients.values(context)}
        bodies.update({f"{target} = {value}": weight for value, weight in fallbacks.items() if value != target})
    if not isinstance(context.node, ast.Return):
        bodies["pass"] = 1.0
    for body, weight in bodies.items():
        change = context.wrap("try:", [f"except {kind}:", f"\t{body}"], weight, f"on `{kind}`, `{body}`")
        yield change.boosted(0.1 if kind in AVOIDABLE else 1.0)
    for name in (name for name in expected_exceptions(context) if name != kind):
        closing = [f"except {kind} as error:", f"\traise {name}(str(error)) from error"]
        yield context.wrap("try:", closing, 3.0, f"turn `{kind}` into `{name}`")


def _chain(node: ast.If, context: EditContext) -> list[ast.If]:
    """An `if` and its `elif`s."""
    inner = node.orelse[0] if len(node.orelse) == 1 else None
    if isinstance(inner, ast.If) and context.text(inner).startswith("elif"):
        return [node, *_chain(inner, context)]
    return [node]


def _branch_bodies(context: EditContext, chain: list[ast.If]) -> dict[str, float]:
    """What the other branches do, and the same with another value."""
    found = {body: 0.5 * weight for body, weight in guards.bodies(context).items()}
    found["pass"] = 0.4
    values = {**ingredients.values(context, 8), **dict.fromkeys(("None", "0", "1", '""', "True", "False"), 0.3)}
    for block in [*(node.body for node in chain), chain[-1].orelse]:
        for node in (node for node in block[:2] if not blocks_of(node) and node.lineno == node.end_lineno):
            found[context.text(node)] = 1.0
            if isinstance(node, ast.Assign):
                target = context.text(node.targets[0])
                found.update({f"{target} = {text}": 0.5 * weight for text, weight in values.items() if text != target})
    return ingredients.likeliest(found, 30)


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
def missing_branch(context: EditContext) -> Iterator[Change]:
    node, source = context.node, context.source
    if not (isinstance(node, ast.If) and context.site.function and node.body[0].lineno > node.lineno):
        return
    top = context.site
    while top.parent and source.segment(top.node).startswith("elif"):
        top = top.parent
    offset, indent = source.line_start((node.body[-1].end_lineno or 0) + 1), source.indent(node.lineno)

    if source.text[offset - 1] != "\n":
        return

    def branch(header: str, body: str, weight: float) -> Change:
        text = f"{indent}{header}:\n{source.indent(node.body[0].lineno)}{body}\n"
        return Change(offset, offset, text, weight, f"add `{header}: {body}`")

    conditions = ingredients.likeliest_conditions(context, True, 50)
    for body, body_weight in _branch_bodies(context, _chain(top.node, context)).items():
        body = guards.completed(context, body, context.text(node.test))
        followers = [
            branch(f"elif {text}", body, weight * body_weight).with_gap(text, neutral=False)
            for text, weight in conditions.items()
        ]
        if not node.orelse and body != "pass":
            yield branch("else", body, 2 * body_weight)
        lead = branch("elif True", body, 0.0)._replace(reason=f"`{body}` ran when its condition is false")
        yield lead.as_lead(followers, body_weight)
