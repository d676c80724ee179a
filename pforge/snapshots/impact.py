"""Test impact analysis: the import graph G and the test-to-line map K say which tests a change can affect."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Self

from pforge.engine.protocol.outcomes import Outcome
from pforge.errors import PForgeError
from pforge.records.base import Record
from pforge.storage.store import Store


class Index(Record):
    version: Literal[1] = 1
    files: dict[str, str]  # their digests, as last seen
    failing: dict[str, str]  # each test's key, and its file
    imports: dict[str, list[str]]  # G
    test_files: list[str]
    reach: dict[str, dict[int, str]]  # K: in hexadecimal, a bit for each test file that runs a line
    imported: dict[str, list[int]]  # the lines that run before any test
    stale: list[str] = []  # the files that have changed since G and K were made

    def changed(self, files: Mapping[str, str]) -> list[str]:
        return sorted(path for path in files.keys() | self.files.keys() if files.get(path) != self.files.get(path))

    def touched(self, files: Mapping[str, str], store: Store) -> list[str] | None:
        """The test files to run again, or None for all."""
        found: set[str] = set()
        for path in self.changed(files):
            if path not in files or path not in self.imports:
                return None  # data, settings, or a file that has come or gone
            lines = [] if path in self.stale else _changed_lines(store, self.files[path], files[path])
            known = self.reach.get(path, {})
            if lines and set(lines).isdisjoint(self.imported.get(path, [])) and all(line in known for line in lines):
                found.update(self._tests(known[line] for line in lines))
                continue
            importers = self._importers(path)
            if any(file.endswith("conftest.py") for file in importers):
                return None
            found.update(importers.intersection(self.test_files), self._tests(known.values()))
        # A test that has changed, or fails half way, may reach more than K knows.
        unknown = [*set(self.stale).intersection(self.test_files), *self.failing.values()]
        return sorted(found.union(unknown) if self.changed(files) else found)

    def after(self, files: Mapping[str, str], ran: Sequence[str], failing: Sequence[Outcome]) -> Self:
        """The index, updated with a run of only some test files."""
        now_failing = {key: file for key, file in self.failing.items() if file not in ran}
        now_failing.update({test.key: test.file for test in failing})
        stale = sorted({*self.stale, *self.changed(files)})
        return self.model_copy(update={"files": dict(files), "failing": now_failing, "stale": stale})

    def _tests(self, masks: Iterable[str]) -> set[str]:
        bits = 0
        for mask in masks:
            bits |= int(mask, 16)
        return {file for number, file in enumerate(self.test_files) if bits >> number & 1}

    def _importers(self, path: str) -> set[str]:
        found = {path}
        while more := {file for file, used in self.imports.items() if file not in found and found.intersection(used)}:
            found |= more
        return found


def _changed_lines(store: Store, before: str, after: str) -> list[int]:
    """In the old file's numbers. New lines count as a change to their neighbours."""
    try:
        old, new = store.get(before).splitlines(), store.get(after).splitlines()
    except PForgeError:  # a blob has been garbage-collected
        return []
    edits = (edit for edit in difflib.SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal")
    return [line for _, start, end, *_ in edits for line in (range(start + 1, end + 1) or (start, start + 1))]
