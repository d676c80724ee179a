"""Holds a Python file as text and as a syntax tree, and maps a span of the text back to the bytes on disk."""

from __future__ import annotations

import ast
import bisect
import io
import re
import tokenize
import warnings
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Splice(NamedTuple):
    start: int
    end: int
    data: bytes

    def apply(self, original: bytes) -> bytes:
        return original[: self.start] + self.data + original[self.end :]


def parse(text: str, mode: str = "exec") -> Any:
    """The syntax tree, or None if there is none."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text, mode=mode)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def has_long_string(text: str) -> bool:
    """Whether the text may hold a string that runs over several lines, which indenting would change."""
    return any(mark in text for mark in ('"""', "'''", "\\\n"))


class Source:
    """`text` has plain newlines and no byte-order mark. Raises SyntaxError or UnicodeError if it is not text."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        self._encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self.text = io.TextIOWrapper(io.BytesIO(data), self._encoding).read()
        self.lines: list[str] = LINE.findall(self.text)
        self._starts = [0, *accumulate(map(len, self.lines))]

    @cached_property
    def tree(self) -> ast.Module | None:
        tree: ast.Module | None = parse(self.text)
        return tree

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree)) if self.tree else []

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def line_start(self, number: int) -> int:
        return self._starts[min(number - 1, len(self.lines))]

    def line_of(self, offset: int) -> int:
        return max(min(bisect.bisect_right(self._starts, offset), len(self.lines)), 1)

    def indent(self, number: int) -> str:
        line = self.line(number)
        return line[: len(line) - len(line.lstrip(" \t"))]

    def span(self, node: Any) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def segment(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def replaced(self, start: int, end: int, text: str) -> str:
        return self.text[:start] + text + self.text[end:]

    def splice(self, start: int, end: int, text: str) -> Splice:
        """The smallest change of bytes that puts `text` in place of a span, in the file's encoding and line ends."""
        while text and start < end and self.text[start] == text[0]:
            start, text = start + 1, text[1:]
        while text and start < end and self.text[end - 1] == text[-1]:
            end, text = end - 1, text[:-1]
        raw = self.data.splitlines(keepends=True)
        nearby = [line for line in raw[: self.line_of(start)] if line.endswith((b"\r", b"\n"))] or [b"\n"]
        ending = nearby[-1][len(nearby[-1].rstrip(b"\r\n")) :]
        plain = self._encoding.removesuffix("-sig")

        def byte_offset(offset: int) -> int:
            index = self.text.count("\n", 0, offset)
            before = self.text[self._starts[index] : offset].encode(plain if index else self._encoding)
            return sum(map(len, raw[:index])) + len(before)

        return Splice(byte_offset(start), byte_offset(end), text.encode(plain).replace(b"\n", ending))

    def _offset(self, number: int, column: int) -> int:
        line = self.line(number)  # the parser counts columns in bytes of UTF-8
        characters = column if line.isascii() else len(line.encode()[:column].decode(errors="ignore"))
        return self.line_start(number) + characters
