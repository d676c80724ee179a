"""Restores code that the user changed lately, in whole or in part. The oracle labels such a patch a revert."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Iterator

from ..code import history
from ..code.naturalness import TOKEN
from ..code.sites import sites_of
from . import ingredients
from .edit_context import Change, EditContext, Example, Piece, strategy

LONGEST_HUNK = 12  # lines, old and new


def _differences(context: EditContext, hunk: history.Hunk) -> list[Piece]:
    """The runs of tokens that have changed, each with what it was."""
    start, end = map(context.source.line_start, (hunk.lines.start, hunk.lines.stop))
    old, new = list(TOKEN.finditer(hunk.old)), list(TOKEN.finditer(context.source.text[start:end]))
    ends = [[0, *(token.end() for token in tokens)] for tokens in (old, new)]
    matcher = difflib.SequenceMatcher(None, [token[0] for token in old], [token[0] for token in new], autojunk=False)
    return [
        (start + ends[1][first], start + ends[1][last], hunk.old[ends[0][old_first] : ends[0][old_last]])
        for tag, old_first, old_last, first, last in matcher.get_opcodes()
        if tag != "equal"
    ]


@strategy(
    Example("RATE = 250  #!", "RATE = 19", "assert RATE == 19", older="RATE = 19  #!"),
    Example("A = (250, 'new')  #!", "A = (19, 'new')", "assert A[0] == 19", older="A = (19, 'old')  #!"),
    prior=2.0,
)
def earlier_version(context: EditContext) -> Iterator[Change]:
    """The less of the new work a change takes back, the likelier it is."""
    source, site = context.source, context.site
    site_lines = {site.line, *site.lines}
    for older in context.clues.older:
        for hunk in history.hunks(older, source):
            old_lines = hunk.old.splitlines(keepends=True)
            if len(old_lines) == len(hunk.lines):
                pieces = [history.Hunk(range(line, line + 1), old) for line, old in zip(hunk.lines, old_lines)]
            else:
                pieces = [hunk] if len(hunk.lines) + len(old_lines) <= 4 * LONGEST_HUNK else []
            for piece in (piece for piece in pieces if site_lines.intersection(piece.around)):
                runs, size = _differences(context, piece), len(piece.lines) + piece.old.count("\n")
                if size <= LONGEST_HUNK:
                    start, end = source.line_start(piece.lines.start), source.line_start(piece.lines.stop)
                    weight = 1 / max(len(runs), size / 2, 1) ** 2
                    yield Change(start, end, piece.old, weight, "go back to the earlier version")
                for start, end, old in runs if len(runs) > 1 else []:
                    if source.line_of(start) in site_lines:
                        yield Change(start, end, old, 1.0, "go back in part to the earlier version")


@strategy(
    Example(
        "def f(text):\n    return [text]  #!",
        "    text = text.zfill(3)\n    return [text]",
        "assert f('7') == ['007']",
        older="def f(a):\n    a = a.zfill(3)\n    return (a,)",
    ),
    Example(
        "def f(a):\n    return [a]  #!",
        "[a.zfill(3)]",
        "assert f('7') == ['007']",
        older="def f(a):\n    b = 2 * a.zfill(3)\n    return b",
    ),
    prior=1.5,
)
def lost_in_the_rewrite(context: EditContext) -> Iterator[Change]:
    """What the function used to have, put to work in the new code."""
    present = context.text(context.site.functions[-1]) if context.site.function else ""
    for older in context.clues.older if present else []:
        for site in (site for site in sites_of(older).values() if site.name == context.site.name):
            if isinstance(site.node, (ast.Assign, ast.AugAssign, ast.Expr)) and older.segment(site.node) not in present:
                for text, weight in ingredients.adapted(context, ingredients.snippet(older, site.node)):
                    for after in context.positions:
                        yield context.insert([text], max(weight, 0.3), f"bring back `{text}`", after)
            lost = (old for old in site.values if older.segment(old) not in present and not isinstance(old, ast.Slice))
            for piece in (ingredients.snippet(older, old) for old in lost):
                for text, weight in ingredients.adapted(context, piece):
                    for node in context.site.values[:12]:
                        if not context.is_called(node):
                            share = 1.0 if context.text(node) in text else 0.1
                            yield context.replace(node, text, 0.2 * weight * share, f"bring back `{text}`", piece.binds)
