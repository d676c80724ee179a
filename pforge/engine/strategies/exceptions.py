"""Repairs a `raise` or an `except` that names the wrong exception."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator

from ..code import names
from . import ingredients
from .edit_context import Change, EditContext, Example, strategy

COMMON = (
    "ValueError", "TypeError", "KeyError", "IndexError", "AttributeError", "RuntimeError", "NotImplementedError",
    "StopIteration", "OSError", "ImportError", "ZeroDivisionError", "OverflowError", "LookupError",
)  # fmt: skip


def is_exception(context: EditContext, name: str) -> bool:
    if not context.live and name in names.globals_of(context.source):
        return name.endswith(("Error", "Exception"))
    value = context.live.module.get(name, getattr(builtins, name, None))
    return isinstance(value, type) and issubclass(value, Exception)


def expected_exceptions(context: EditContext) -> list[str]:
    """The exceptions that the failing test mentions, and that this file can name."""
    words = {*context.clues.test_words, *re.findall(r"\w+", context.clues.failure.message)}
    return sorted(word for word in words if word != "Exception" and is_exception(context, word))


@strategy(
    Example("def f(a):\n    raise TypeError(a)  #!", "raise ValueError(a)", "raises(ValueError, f, 1)"),
    Example(
        "def f(a):\n    try:\n        return a['k']\n    except IndexError:  #!\n        return 0",
        "except KeyError:",
        "assert f({}) == 0",
    ),
    prior=1.5,
)
def wrong_exception(context: EditContext) -> Iterator[Change]:
    node, kind = context.node, context.clues.failure.kind
    if isinstance(node, ast.Raise) and node.exc:
        named, evidence = [node.exc.func if isinstance(node.exc, ast.Call) else node.exc], expected_exceptions(context)
    elif isinstance(node, ast.ExceptHandler) and node.type:
        named, evidence = node.type.elts if isinstance(node.type, ast.Tuple) else [node.type], [kind]
        if is_exception(context, kind):
            listed = ", ".join([*map(context.text, named), kind])
            yield context.replace(node.type, f"({listed})", 4.0, f"also catch `{kind}`")
    else:
        return
    counts = ingredients.word_counts(context.source)
    for name in dict.fromkeys([*evidence, *COMMON, *names.globals_of(context.source)]):
        if is_exception(context, name):
            weight = (20 if name in evidence else 1) * (1.0 if counts[name] else 0.5)
            yield from (context.substitute(old, name, weight) for old in named)
