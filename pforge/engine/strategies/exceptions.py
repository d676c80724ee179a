"""Repairs a `raise` or an `except` that names the wrong exception, and an `except` that catches too little."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections.abc import Iterator

from ..code import names
from . import ingredients
from .edit_context import Change, EditContext, Example, Piece, strategy
from .imports import qualified

COMMON = (
    "ValueError", "TypeError", "KeyError", "IndexError", "AttributeError", "RuntimeError", "NotImplementedError",
    "StopIteration", "OSError", "ImportError", "ZeroDivisionError", "OverflowError", "LookupError",
)  # fmt: skip
# These mean that the code is wrong, so catching one would only hide the fault.
NEVER_CAUGHT = {"NameError", "UnboundLocalError", "AssertionError", "SyntaxError", "ImportError", "RecursionError"}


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
    else:
        return
    counts = ingredients.word_counts(context.source)
    for name in dict.fromkeys([*evidence, *COMMON, *names.globals_of(context.source)]):
        if is_exception(context, name):
            weight = (20 if name in evidence else 1) * (1.0 if counts[name] else 0.5)
            yield from (context.substitute(old, name, weight) for old in named)


def _spellings(context: EditContext, kind: str) -> Iterator[tuple[str, list[Piece]]]:
    """How the file can name the exception that was raised, with the import that this takes."""
    if is_exception(context, kind):
        yield kind, []
        return
    classes: list[type] = [Exception]
    for known in classes:
        classes += type.__subclasses__(known)
    for home in dict.fromkeys(known.__module__ for known in classes if known.__name__ == kind):
        package = home.partition(".")[0].lstrip("_")  # it often exports what an inner module defines
        public = [name for name in (package, home) if hasattr(sys.modules.get(name), kind)]
        yield from (qualified(context.source, module, kind) for module in public[:1])


@strategy(
    Example(
        "def f(a):\n    try:\n        return int(a)\n    except ValueError:  #!\n        return 0",
        "except (ValueError, TypeError):",
        "assert f(None) == 0",
    ),
    Example(
        "from decimal import Decimal\n"
        "def f(a):\n    try:\n        return Decimal(a)  #!\n    except (TypeError, ValueError):\n        return 0",
        "except (TypeError, ValueError, InvalidOperation):",
        "assert f('x') == 0",
    ),
    prior=3.0,
)
def narrow_except(context: EditContext) -> Iterator[Change]:
    """Offered at the handler, and at the statement that raises past it."""
    kind, site = context.clues.failure.kind, context.site
    handlers = [site.node] if isinstance(site.node, ast.ExceptHandler) else []
    for block in site.around if context.in_traceback and not handlers else []:
        if isinstance(block, ast.Try) and site.line <= (block.body[-1].end_lineno or 0):
            handlers = block.handlers
    for caught in (handler.type for handler in handlers if handler.type and kind and kind not in NEVER_CAUGHT):
        listed = list(map(context.text, caught.elts if isinstance(caught, ast.Tuple) else [caught]))
        for name, pieces in _spellings(context, kind):
            wider = (*context.source.span(caught), f"({', '.join([*listed, name])})")
            yield context.together([*pieces, wider], 1.0, f"also catch `{name}`")
