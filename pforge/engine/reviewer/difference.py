"""The changed files before and after, as the review rules read them. The checkout holds the later tree."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

from ..code import history
from ..code.project import Project
from ..code.sites import FUNCTIONS, Function, Site, sites_of
from ..code.source import Source

PROSE = re.compile(r"(?i).*\.(md|rst|txt|adoc)|(.*/)?(readme|change(s|log)|news|history)")
EXAMPLE = re.compile(r"(?m)^[ \t]*>>>.*(\n.*\S.*)*")
MOST_DOCUMENTS = 60


class Finding(NamedTuple):
    rule: str
    path: str
    line: int
    message: str
    evidence: str = ""


class Pair:
    """One file before and after. A side on which it is missing is empty."""

    def __init__(self, before: Source, after: Source) -> None:
        self.path, self.before, self.after = after.path, before, after

    @property
    def _hunks(self) -> list[history.Hunk]:
        return [] if self.before is self.after else history.hunks(self.before, self.after)

    @cached_property
    def added(self) -> set[int]:
        return {line for hunk in self._hunks for line in hunk.lines}

    @cached_property
    def added_text(self) -> str:
        return "".join(map(self.after.line, sorted(self.added)))

    @cached_property
    def removed_text(self) -> str:
        return "".join(hunk.old for hunk in self._hunks)

    @cached_property
    def sites(self) -> list[Site]:
        """The statements that are new or edited."""

        def lines(site: Site) -> list[int]:
            return [site.line, *site.lines, *(case.pattern.lineno for case in getattr(site.node, "cases", []))]

        return [site for site in sites_of(self.after).values() if self.added.intersection(lines(site))]

    def new(self, *kinds: type[ast.AST]) -> list[Any]:
        return [node for node in self.after.nodes if isinstance(node, kinds) and vars(node)["lineno"] in self.added]

    def former(self, site: Site) -> Function | None:
        """The function around a site, as it was."""
        return functions_of(self.before).get(site.name)

    def finding(self, rule: str, line: int, message: str, evidence: str = "") -> Finding:
        return Finding(rule, self.path, line, message, evidence or self.after.line(line).strip())


class Difference:
    def __init__(
        self,
        project: Project,
        earlier: Mapping[str, str | None],
        sources: Iterable[str],
        tests: Iterable[str],
        criteria: str = "",
    ) -> None:
        """`earlier` has the blob that each changed file had. `sources` and `tests` are paths in either tree."""
        self.project, self.criteria, self.source_paths, self.test_paths = project, criteria, set(sources), set(tests)
        self.pairs: dict[str, Pair] = {}
        for path, blob in sorted(earlier.items()):
            before = project.source(path, blob) if blob else None
            self.pairs[path] = Pair(before or Source(path, b""), project.source(path) or Source(path, b""))
        self.sources = [pair for path, pair in self.pairs.items() if path in self.source_paths]
        self.tests = [pair for path, pair in self.pairs.items() if path in self.test_paths]
        self.test_code = [pair for pair in self.tests if pair.path.endswith(".py")]

    def pair(self, path: str) -> Pair:
        """The pair of any file, changed or not."""
        same = self.project.source(path) or Source(path, b"")
        return self.pairs.get(path) or Pair(same, same)

    def documents(self, earlier: bool) -> Iterator[str]:
        paths = {*self.project.checkout.files, *self.pairs} - self.test_paths
        for path in sorted(filter(PROSE.fullmatch, paths), key=lambda path: (path.count("/"), path))[:MOST_DOCUMENTS]:
            pair = self.pair(path)
            yield EXAMPLE.sub("", (pair.before if earlier else pair.after).text)

    def prose(self, pair: Pair) -> str:
        """The criteria, docs and comments that may explain a value. A new comment in an old function does not count."""
        new = (node for name, node in functions_of(pair.after).items() if name not in functions_of(pair.before))
        docstrings = (EXAMPLE.sub("", ast.get_docstring(node) or "") for node in new)
        return "\n".join([self._general_prose, words_in(pair.before), *docstrings])

    @cached_property
    def _general_prose(self) -> str:
        return "\n".join([self.criteria, *self.documents(earlier=False)])


def words_in(source: Source) -> str:
    """A file's comments, and its docstrings without their examples."""
    holders = (node for node in source.nodes if isinstance(node, (ast.Module, ast.ClassDef, *FUNCTIONS)))
    docstrings = (EXAMPLE.sub("", ast.get_docstring(node) or "") for node in holders)
    return "\n".join([*docstrings, *re.findall(r"# .*", source.text)])


@cache
def functions_of(source: Source) -> dict[str, Function]:
    """A file's functions, by qualified name."""
    return {site.name: site.node for site in sites_of(source).values() if isinstance(site.node, FUNCTIONS)}
