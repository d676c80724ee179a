"""Reads the value of a literal in a test, and writes another value in that literal's style."""

from __future__ import annotations

import ast
import contextlib
import difflib
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..code.sites import name_of
from ..code.source import Source, parse

DEDENTS = {"dedent": textwrap.dedent, "cleandoc": inspect.cleandoc}
STRING_METHODS = ("join", "strip", "lstrip", "rstrip", "encode", "splitlines")
WORD = re.compile(r"\w+|\s+|.")


def value_of(node: ast.AST | None) -> list[Any]:
    """A list that holds the value if it can be read without running the project's code, and is empty otherwise."""
    with contextlib.suppress(ValueError, TypeError, LookupError, RecursionError):
        return [_evaluate(node)]
    return []


def _evaluate(node: Any) -> Any:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _evaluate(node.left) + _evaluate(node.right)
    if isinstance(node, ast.Call) and not node.keywords:
        name, arguments = name_of(node.func), list(map(_evaluate, node.args))
        if name in DEDENTS:
            return DEDENTS[name](*arguments)
        if name in STRING_METHODS and isinstance(node.func, ast.Attribute):
            return getattr(str, name)(_evaluate(node.func.value), *arguments)
    return ast.literal_eval(node)


def read(text: str) -> list[Any]:
    """Like `value_of`, for an expression as text."""
    tree = parse(f"({text}\n)", "eval")
    return value_of(tree.body) if tree else []


def is_same(first: Any, second: Any) -> bool:
    """Equal, and of one type: `1` is not `True`."""
    return bool(type(first) is type(second) and first == second)


def restyled(source: Source, node: ast.expr, new: Any) -> str:
    """An expression for the new value that keeps as much of the node's text as it can."""
    fitting = (text for text in _rewritings(source, node, new) if any(is_same(value, new) for value in read(text)))
    return next(fitting, None) or fresh(new, source.segment(node))


def fresh(value: Any, model: str) -> str:
    """A literal with the quotes that `model` has."""
    if isinstance(value, (list, tuple, set)) and value:
        items = [fresh(item, model) for item in (sorted(value, key=repr) if isinstance(value, set) else value)]
        opening, closing = "[]" if isinstance(value, list) else "{}" if isinstance(value, set) else "()"
        return opening + ", ".join(items) + "," * (opening == "(" and len(items) == 1) + closing
    if isinstance(value, dict):
        return "{" + ", ".join(f"{fresh(key, model)}: {fresh(item, model)}" for key, item in value.items()) + "}"
    text, quote = repr(value), re.search("['\"]", model)
    prefers_double = isinstance(value, (str, bytes)) and (not quote or quote[0] == '"')
    return text.replace("'", '"') if prefers_double and '"' not in text and text.count("'") == 2 else text


def _rewritings(source: Source, node: Any, new: Any) -> Iterator[str]:
    text = source.segment(node)
    for old in value_of(node):
        yield text
        if isinstance(old, str) and isinstance(new, str):
            if isinstance(node, ast.Call) and name_of(node.func) == "join" and isinstance(node.func, ast.Attribute):
                separator, lines = _evaluate(node.func.value), node.args[0]
                yield text.replace(source.segment(lines), restyled(source, lines, new.split(separator or "\n")))
            yield from _edited_in_place(text, old, new)
        elif isinstance(node, (ast.List, ast.Tuple)) and isinstance(new, (list, tuple)):
            yield _laid_out(source, node, node.elts, list(_items(source, node.elts, list(old), list(new))))
        elif isinstance(node, ast.Dict) and isinstance(new, dict):
            known = dict(zip(old, zip(node.keys, node.values)))
            entries = [
                f"{source.segment(known[key][0])}: {restyled(source, known[key][1], new[key])}"  # type: ignore[arg-type]
                if key in known
                else f"{fresh(key, text)}: {fresh(new[key], text)}"
                for key in {**old, **new}
                if key in new
            ]
            if list(old) == [key for key in {**old, **new} if key in new]:
                yield _substituted(
                    source, node, node.values, [restyled(source, known[key][1], new[key]) for key in old]
                )
            yield _laid_out(source, node, list(filter(None, node.keys)), entries)


def _edited_in_place(text: str, old: str, new: str) -> Iterator[str]:
    """Changes only what differs, so that a long string keeps its line breaks."""
    escapes: list[Callable[[str], str]] = [str, lambda part: repr(f"'\"{part}")[4:-1].replace("\\'", "'")]
    for escape in escapes[::-1] if "\\" in new else escapes:  # only a raw string may hold a bare backslash
        edited, position = text, 0
        for before, after in _differences(old, new):
            if (found := edited.find(escape(before), position)) >= 0:
                edited = edited[:found] + escape(after) + edited[found + len(escape(before)) :]
                position = found + len(escape(after))
        yield edited


def _differences(old: str, new: str) -> list[tuple[str, str]]:
    """Line by line if there are as many lines. Otherwise the one stretch that differs, and a little before it."""
    lines = old.split("\n"), new.split("\n")
    if len(lines[0]) == len(lines[1]):
        return [(before, after) for before, after in zip(*lines) if before]
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    start = old.rfind("\n", 0, max(head - 1, 0)) + 1
    return [(old[start : len(old) - tail], new[start : len(new) - tail])]


def _common_start(first: str, second: str) -> int:
    """How many characters the two texts begin with alike."""
    differing = (index for index, (ours, theirs) in enumerate(zip(first, second)) if ours != theirs)
    return next(differing, min(len(first), len(second)))


def _items(source: Source, nodes: Sequence[ast.expr], old: list[Any], new: list[Any]) -> Iterator[str]:
    model = source.segment(nodes[0]) if nodes else ""
    matcher = difflib.SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), False)
    for _, start, end, first, last in matcher.get_opcodes():
        for index, item in enumerate(new[first:last], start):
            yield restyled(source, nodes[index], item) if index < end else fresh(item, model)


def _substituted(source: Source, node: ast.expr, parts: Sequence[ast.expr], texts: Sequence[str]) -> str:
    text, base = source.segment(node), source.span(node)[0]
    for (start, end), new in sorted(zip(map(source.span, parts), texts), reverse=True):
        text = text[: start - base] + new + text[end - base :]
    return text


def _laid_out(source: Source, node: ast.expr, parts: Sequence[ast.expr], texts: Sequence[str]) -> str:
    """The container with other items, on one line or on a line each, as it was."""
    text = source.segment(node)
    if len(parts) == len(texts) and not isinstance(node, ast.Dict):
        return _substituted(source, node, parts, texts)
    if not parts or parts[0].lineno == node.lineno == node.end_lineno:
        return text[0] + ", ".join(texts) + text[-1]
    if parts[0].lineno == node.lineno:
        return text[0] + f",\n{' ' * parts[0].col_offset}".join(texts) + text[-1]
    rows = "".join(f"{source.indent(parts[0].lineno)}{item},\n" for item in texts)
    return f"{text[0]}\n{rows}{source.indent(node.end_lineno or 0)}{text[-1]}"


def respelled(text: str, old: str, new: str) -> str:
    """For a value that is no literal: makes in its expression the changes that turn its `old` repr into `new`."""
    before, after = WORD.findall(old), WORD.findall(new)
    for tag, start, end, first, last in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        reach = 0 if tag == "replace" else 1  # an insertion or a deletion hangs on the word before it
        was, now = "".join(before[max(start - reach, 0) : end]), "".join(after[max(first - reach, 0) : last])
        if tag != "equal" and len(places := list(re.finditer(rf"(?<!\w){re.escape(was)}(?!\w)", text))) == 1:
            text = text[: places[0].start()] + now + text[places[0].end() :]
    return text


def counterpart(part: str, whole: str) -> str:
    """The words of `whole` that stand where `part` once did. All of its first line, if that cannot be told."""
    old, new = WORD.findall(part), WORD.findall(whole)
    blocks = difflib.SequenceMatcher(None, old, new, False).get_matching_blocks()
    telling = [block for block in blocks if any(map(str.isalnum, old[block.a : block.a + block.size]))]
    if not telling:
        return whole.strip().partition("\n")[0]
    start, end = telling[0].b - telling[0].a, telling[-1].b + len(old) - telling[-1].a
    return "".join(new[max(start, 0) : end]).strip()
