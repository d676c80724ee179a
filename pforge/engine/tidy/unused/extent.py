"""Which part of a file's text belongs to a statement, or to one name of an import."""

from __future__ import annotations

import re
from typing import Any

from ...code.source import Source

ALIAS = re.compile(r"[\w.]+(?:\s+as\s+\w+)?")
# Such a comment speaks of more than the statement below it.
HEADING = re.compile(r"#.*[-=#*~_]{4}|#\s*(fmt|isort|ruff|flake8|pylint|mypy|yapf|(end)?region|%%)|#.*coding[:=]|#!")


def first_line(node: Any) -> int:
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", ())]))


def stands_alone(source: Source, node: Any) -> bool:
    """Whether a statement's lines hold no other code."""
    start, end = source.span(node)
    first = first_line(node)
    before = source.text[source.line_start(node.lineno) : start]
    after = source.text[end : source.line_start(node.end_lineno + 1)].strip()
    above = source.line(first - 1).strip()
    is_continued = above.endswith("\\") and not above.startswith("#")
    is_whole = first == node.lineno or source.line(first).lstrip().startswith("@")
    return is_whole and not is_continued and not before.strip() and after[:1] in ("", "#")


def comments_start(source: Source, node: Any, floor: int = 0) -> int:
    """The first line of the comment just above a statement. `floor` is where the code before it ends."""
    first = line = first_line(node)
    while line - 1 > floor and source.line(line - 1).startswith(f"{source.indent(first)}#"):
        line -= 1
    is_general = line == 1 or any(HEADING.search(text) for text in source.lines[line - 1 : first - 1])
    return first if is_general else line


def comments_end(source: Source, node: Any) -> int:
    """The last line of a definition, with the comments at the end of its body."""
    end, depth = int(node.end_lineno), len(source.indent(node.lineno))
    for number in range(end + 1, len(source.lines) + 1):
        text = source.line(number).strip()
        if text and not (text.startswith("#") and len(source.indent(number)) > depth):
            break
        end = number if text else end
    return end


def remarks_on(source: Source, node: Any) -> str:
    """The comments above a statement, and those beside it or beside its header."""
    end = node.body[0].lineno - 1 if hasattr(node, "body") else node.end_lineno
    lines = source.lines[comments_start(source, node) - 1 : max(end, node.lineno)]
    return "".join(line[line.index("#") :] for line in lines if "#" in line)


def alias_spans(source: Source, node: Any) -> list[tuple[int, int]]:
    """The span of each name in an import, which Python 3.9 does not record. Empty if they cannot be told."""
    start = source.span(node)[0]
    text = re.sub(r"#.*|\\", lambda found: " " * len(found[0]), source.segment(node))
    keyword = re.search(r"\bimport\b", text)
    found = list(ALIAS.finditer(text, keyword.end())) if keyword else []
    is_complete = len(found) == len({alias.asname or alias.name for alias in node.names})
    return [(start + match.start(), start + match.end()) for match in found] if is_complete else []
