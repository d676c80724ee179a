"""Compares a broken project, and patches for it, with the clean release."""

import ast
import difflib
import functools
from collections import Counter
from collections.abc import Iterator, Mapping

Files = Mapping[str, bytes]


class Truth:
    def __init__(self, broken: Files, clean: Files) -> None:
        self._broken, self._clean = broken, clean

    def is_faulty(self, path: str, line: int) -> bool:
        return path in self._broken and line in faulty_statements(self._broken[path], self._clean[path])

    def is_whole(self, patched: Files) -> bool:
        """Whether the patch gives the clean release's code."""
        return all(_code(data) == _code(self._clean[path]) for path, data in {**self._broken, **patched}.items())

    def is_step(self, patched: Files) -> bool:
        """Whether the true fix removes and adds each line that the patch does."""
        for path, data in patched.items():
            old, new, clean = (Counter(_code(text)) for text in (self._broken[path], data, self._clean[path]))
            if new == old:  # the lines have only moved
                return _code(data) == _code(self._clean[path])
            if not (old - new <= old - clean and new - old <= clean - old):
                return False
        return True

    def diff(self, patched: Files, context: int = 4) -> str:
        texts = ((path, _lines(self._broken[path]), _lines(data)) for path, data in patched.items())
        return "".join(
            f"{line}\n"
            for path, old, new in texts
            for line in list(difflib.unified_diff(old, new, path, path, n=context, lineterm=""))[1:]
        )

    def fix(self) -> str:
        return self.diff({path: self._clean[path] for path in self._broken}, context=15)


def _lines(data: bytes) -> list[str]:
    return data.decode(errors="replace").splitlines()


@functools.lru_cache(64)
def _code(data: bytes) -> list[str]:
    """The lines of the syntax tree, without docstrings."""
    tree = ast.parse(data)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ...
    return ast.unparse(tree).splitlines()


@functools.lru_cache(64)
def faulty_statements(broken: bytes, clean: bytes) -> set[int]:
    """The first lines of the innermost statements that the true fix changes, or adds something next to."""
    nodes = [node for node in ast.walk(ast.parse(broken)) if isinstance(node, ast.stmt | ast.ExceptHandler)]
    return {
        max((node.lineno for node in nodes if node.lineno <= line <= (node.end_lineno or 0)), default=line)
        for line in _faulty_lines(broken, clean)
    }


def _faulty_lines(broken: bytes, clean: bytes) -> Iterator[int]:
    strip = str.rstrip if broken.split() == clean.split() else str.strip  # indentation counts if nothing else differs
    old, new = (
        [(number, strip(line)) for number, line in enumerate(_lines(data), 1) if line.strip()[:1] not in ("", "#")]
        for data in (broken, clean)
    )
    matcher = difflib.SequenceMatcher(None, [text for _, text in old], [text for _, text in new], autojunk=False)
    for tag, start, end, _, _ in matcher.get_opcodes():
        if tag != "equal":
            yield from (number for number, _ in old[start:end] or old[max(start - 1, 0) : start + 1])
