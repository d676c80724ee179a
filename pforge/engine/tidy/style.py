"""Measures a file's formatting habits: for each, how often the file does it out of how often it could."""

from __future__ import annotations

import ast
import io
import keyword
import re
import tokenize
from collections import defaultdict
from collections.abc import Callable

from ..code.sites import FUNCTIONS
from ..code.source import Source
from ..protocol import replies
from .unused.units import readable

SPACED = {"=", "==", "!=", "<", ">", "<=", ">=", "+=", "-=", "*=", "/=", "|=", "->"}
GENERATED = re.compile(r"(?i)#.*(generated (by|from|file|code)|auto-?generated|do not edit|fmt: off)")
OPENING_QUOTE = re.compile(r"""(?i)[a-z]*('''|\"\"\"|'|")""")
Count = Callable[[str, object], None]


def habits(source: Source | None) -> replies.Style | None:
    """None for a file that nobody lays out by hand, or that cannot be read."""
    if not (source and (tree := readable(source))) or GENERATED.search(source.text[:1000]):
        return None
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])

    def count(habit: str, does: object) -> None:
        counts[habit][0] += bool(does)
        counts[habit][1] += 1

    text = source.text.replace("\r\n", "\n")
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
    except (tokenize.TokenError, SyntaxError):
        return None
    _of_the_tokens(tokens, count)
    _of_the_statements(tree, text.split("\n"), count)
    for line in source.data.splitlines(keepends=True):
        count("crlf", line.endswith(b"\r\n"))
    ends = [token for token in tokens if token.type in (tokenize.NEWLINE, tokenize.NL) and token.line.strip()]
    for token in ends:
        count("trailing", token.line.rstrip("\n") != token.line.rstrip())
    return {"habits": dict(counts), "widths": sorted(len(token.line.rstrip()) for token in ends)}


def _of_the_tokens(tokens: list[tokenize.TokenInfo], count: Count) -> None:
    depth, indents, formatted = 0, [""], 0
    code = [token for token in tokens if token.type not in (tokenize.NL, tokenize.COMMENT)]
    keywords = {token for opening, token in zip(code, code[2:]) if token.string == "=" and opening.string in ("(", ",")}
    for before, token, after in zip(tokens, tokens[1:], tokens[2:]):
        text, kind = token.string, tokenize.tok_name[token.type]
        left = token.start[1] - before.end[1] if before.end[0] == token.start[0] and before.string.strip() else None
        right = after.start[1] - token.end[1] if after.string.strip() and after.type != tokenize.COMMENT else None
        quote = OPENING_QUOTE.match(text) if kind in ("STRING", "FSTRING_START") and not formatted else None
        if quote and len(quote[1]) == 1 and not re.search("['\"]", text[quote.end() : -1]):
            count("single", quote[1] == "'")
        formatted += (kind == "FSTRING_START") - (kind == "FSTRING_END")
        if kind == "INDENT":
            indents.append(text)
        elif kind == "DEDENT":
            indents.pop()
        elif kind == "NEWLINE" and len(indents) > 1:
            step = indents[-1][len(indents[-2]) :]
            count("tabs", "\t" in step)
            count("narrow", step in (" ", "  ", "   "))
            count("wide", len(step) > 4)
        elif kind == "COMMENT" and re.match(r"# ?\w", text):
            count("cramped-comment", text[1] != " ")
        elif kind == "OP" and not formatted:
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            if text == "," and right is not None and after.string not in (")", "]", "}"):
                count("cramped-comma", right == 0)
            elif text == "=" and depth:
                if token in keywords:  # and no default after an annotation
                    count("spaced-keyword", left and right)
            elif text in SPACED:
                count("cramped-operator", 0 in (left, right))
            elif text in ("(", "[") and right is not None:
                is_call = before.type == tokenize.NAME and not keyword.iskeyword(before.string)
                count("padded", right or (left and is_call))


def _of_the_statements(tree: ast.Module, lines: list[str], count: Count) -> None:
    for parent in ast.walk(tree):
        body = getattr(parent, "body", None)
        for earlier, node in zip([parent, *body], body) if isinstance(body, list) else ():
            is_stub = isinstance(node, ast.Expr) and getattr(node.value, "value", None) is Ellipsis
            count("crowded", getattr(earlier, "lineno", 0) == node.lineno and not is_stub)
            if isinstance(node, FUNCTIONS) and node.name.strip("_")[:1].islower():
                count("camel", node.name != node.name.lower())
            if isinstance(node, (*FUNCTIONS, ast.ClassDef)) and earlier is not parent:
                first = min(part.lineno for part in [node, *node.decorator_list])
                blank = sum(not line.strip() for line in lines[vars(earlier)["end_lineno"] : first - 1])
                count("packed", blank < (2 if parent is tree else 1))
                count("airy", blank > 2 and not any(lines[vars(earlier)["end_lineno"] : first - 1]))
