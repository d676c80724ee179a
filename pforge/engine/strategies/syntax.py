"""Repairs a syntax error: adds, drops or changes one token near it, or indents a line anew."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Iterator

from ..code import names
from ..code.naturalness import TOKEN
from ..code.source import Source, parse
from .edit_context import Change, EditContext, Example, strategy

MISSING = {":": 3.0, ")": 2.0, "]": 1.5, "}": 1.5, ",": 1.5, '"': 1.0, "'": 1.0, "(": 0.7, "[": 0.4, "=": 0.5, ".": 0.3}
MISTAKEN = {
    "=": ("==",), "==": ("=",), ")": ("]", "}"), "]": (")", "}"), "}": (")", "]"), "(": ("[",), "[": ("(",),
    ";": (":",), ",": (":",), ":": (",",), "'": ('"',), '"': ("'",), "!": ("not ",),
}  # fmt: skip
FOREIGN = {
    r"&&": "and", r"\|\|": "or", r"=>": ">=", r"=<": "<=", r"<>": "!=", r"===": "==", r"else if": "elif",
    r"\+\+": " += 1", r"\bprint (.+)": r"print(\1)", r"(except [\w.]+), (\w+):": r"\1 as \2:",
}  # fmt: skip
TYPOGRAPHY = str.maketrans("\xa0\u202f\u2018\u2019\u201c\u201d\u2013\u2212", "  ''\"\"--", "\u200b")
# What a person who is still typing leaves without its right side, and what may stand after the gap.
WANTS_MORE, ENDS = re.compile(r"[-+*/%&|^~@<>=!.,(\[{]+|:="), ("", ")", "]", "}", ":", ",")
MOST_PARSES, MOST_PASTED_LINES = 1500, 200


def _breaks_off(source: Source, number: int, last_token: str) -> bool:
    """Whether the line stops in the middle of a statement, and the next does not go on with it."""
    rest = (later for later in range(number + 1, len(source.lines) + 1) if source.line(later).strip())
    following = next(rest, 0)
    if not WANTS_MORE.fullmatch(last_token) or source.line(following).lstrip().startswith((")", "]", "}")):
        return False
    is_an_item = last_token == "," and source.line(following).rstrip().endswith((",", ")", "]", "}"))
    return len(source.indent(following)) < len(source.indent(number)) + (not is_an_item)


def _on_line(source: Source, number: int) -> Iterator[Change]:
    line, base = source.line(number), source.line_start(number)
    tokens = [token for token in TOKEN.finditer(line) if token[0] != "\n" and not token[0].startswith("#")]
    if not tokens or _breaks_off(source, number, tokens[-1][0]):
        return
    for token, following in zip(tokens, [*(token[0] for token in tokens[1:]), ""]):
        start, end, old = base + token.start(), base + token.end(), token[0]
        if WANTS_MORE.fullmatch(old) and old not in ",([{" and following in ENDS:
            continue  # an operand is missing, and only its author knows which
        for text, weight in MISSING.items():
            yield Change(end, end, text, weight * (3 if token is tokens[-1] else 1), f"add the missing `{text}`")
        if not old[0].isalnum() and len(old) < 3:
            yield Change(start, end, "", 0.8, f"drop the stray `{old}`")
        if old.isidentifier():
            yield from (Change(start, start, quote, 0.5, f"add the missing `{quote}`") for quote in "'\"")
        typos = [word for word in keyword.kwlist if old.isidentifier() and names.distance(old, word) == 1]
        for new in (*MISTAKEN.get(old, ()), *typos):
            yield Change(start, end, new, 4.0, f"use `{new}` instead of `{old}`")
    for pattern, replacement in FOREIGN.items():
        for match in re.finditer(pattern, line):
            new = match.expand(replacement)
            yield Change(base + match.start(), base + match.end(), new, 6.0, f"write `{new.strip()}`")
    indents = {
        source.indent(nearby) for nearby in range(max(number - 12, 1), number + 3) if source.line(nearby).strip()
    }
    for indent in sorted(indents | {indent + unit for indent in indents for unit in ("    ", "\t")}):
        weight = 5.0 if indent in indents else 0.5 if ("\t" in indent) != ("\t" in source.text) else 2.0
        yield Change(base, base + len(source.indent(number)), indent, weight, "indent the line anew")


@strategy(
    Example("def f(a)  #!\n    return a", "def f(a):", "assert f(1)"),
    Example("def f(a):\n    retrun a  #!", "return a", "assert f(1)"),
    Example("def f(a):\n    b = len(a\n    return b  #!", "len(a)\n", "assert f('x')"),
    Example("def f(a):\n    b = a\n      return b  #!", "b = a\n    return b", "assert f(1)"),
    needs_syntax=False,
)
def syntax_error(context: EditContext) -> Iterator[Change]:
    source, line = context.source, context.site.line
    changes = [
        change._replace(weight=change.weight / (1 + abs(number - line)))
        for number in range(max(line - 4, 1), min(line + 6, len(source.lines)) + 1)
        for change in _on_line(source, number)
    ]
    affordable = max(MOST_PARSES * 300 // max(len(source.lines), 300), 200)
    for change in sorted(changes, key=lambda change: -change.weight)[:affordable]:
        if parse(source.replaced(*change[:3])):
            yield change._replace(weight=1.0, boost=change.weight)


@strategy(
    Example("def f(a):\n\xa0\xa0\xa0\xa0b = \u201cx\u201d  #!\n\xa0\xa0\xa0\xa0return b", 'b = "x"', "assert f(1)"),
    prior=20.0,
    needs_syntax=False,
)
def pasted_typography(context: EditContext) -> Iterator[Change]:
    """Code from a web page or a word processor. Only lines that Python objects to are changed."""
    lines = list(context.source.lines)
    for _ in range(MOST_PASTED_LINES):
        number = _offending_line("".join(lines))
        if number is None:
            yield Change(0, len(context.source.text), "".join(lines), 1.0, "use plain spaces, quotes and dashes")
        if not number or number > len(lines) or lines[number - 1] == lines[number - 1].translate(TYPOGRAPHY):
            return
        lines[number - 1] = lines[number - 1].translate(TYPOGRAPHY)


def _offending_line(text: str) -> int | None:
    try:
        ast.parse(text)
    except (SyntaxError, ValueError) as error:
        return getattr(error, "lineno", 0) or 0
    return None
