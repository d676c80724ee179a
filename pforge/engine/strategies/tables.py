"""Spends a long table's candidates on the entries that the failing test, or its failure, mentions."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .edit_context import Change, EditContext

SHORTEST_TABLE = 6
MENTIONED = 6.0  # how many times as likely a mentioned entry is to be the faulty one
WORD = re.compile(r"[^\W\d]+|\d+(?:\.\d+)?")
Entry = tuple[int, int, float]  # a span of the file, and a factor for the changes within it


def entries(context: EditContext) -> list[Entry]:
    """The factors of one table average 1."""
    tables = [_rows(node) for node in context.site.find(ast.Dict, ast.List, ast.Tuple, ast.Set)]
    found: list[Entry] = []
    for rows in (rows for rows in tables if len(rows) >= SHORTEST_TABLE):
        words = {word.lower() for word in [*WORD.findall(context.said), *context.clues.test_words]}
        weights = [1.0 if words.isdisjoint(_literals(row)) else MENTIONED for row in rows]
        for row, weight in zip(rows, weights):
            start, end = context.source.span(row[0])[0], context.source.span(row[-1])[1]
            found.append((start, end, weight * len(rows) / sum(weights)))
    return found


def focused(changes: list[Change], entries: list[Entry]) -> Iterator[Change]:
    for change in changes:
        factor = next((factor for start, end, factor in entries if start <= change.start and change.end <= end), None)
        yield change._replace(weight=change.weight * factor) if factor else change


def _rows(table: ast.Dict | ast.List | ast.Tuple | ast.Set) -> list[list[ast.expr]]:
    if isinstance(table, ast.Dict):
        return [[key, value] if key else [value] for key, value in zip(table.keys, table.values)]
    return [[item] for item in table.elts]


def _literals(row: list[ast.expr]) -> set[str]:
    """A single digit or letter is left out, since it turns up everywhere."""
    values = (node.value for part in row for node in ast.walk(part) if isinstance(node, ast.Constant))
    return {text for value in values if type(value) in (str, int, float) and len(text := str(value).lower()) > 1}
