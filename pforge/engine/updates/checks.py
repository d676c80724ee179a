"""The statement of a test at which it fails, and what a proposal to change it looks like."""

from __future__ import annotations

import ast
import datetime
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .. import config
from ..code.project import Project
from ..code.sites import FUNCTIONS, Site, sites_of
from ..code.source import Source
from ..protocol.outcomes import ADDRESS, Failure, Outcome
from ..strategies.edit_context import FilePiece
from ..suite.failures import LONGEST_TEXT

SHOWN = 40


class Proposal(NamedTuple):
    pieces: tuple[FilePiece, ...]
    reason: str
    pins: str = ""  # the repr of the value that the test is to expect
    once: bool = False  # making it a second time would take it back


class Files(NamedTuple):
    """What a proposal may read."""

    project: Project
    tests: list[Source]  # as they are with the updates so far
    sources: list[Source]
    changes: list[tuple[Source, Source]]  # an earlier version of a source file, and the present one


@dataclass(frozen=True)
class Check:
    test: Outcome
    failure: Failure
    site: Site
    files: Files
    run_with: Callable[[Proposal], Failure | None]  # how the test fails with one more change

    @property
    def source(self) -> Source:
        return self.site.source

    def replace(self, node: ast.AST, text: str, reason: str, pins: str = "") -> Proposal:
        return Proposal(((self.source.path, *self.source.span(node), text),), reason, pins)

    def ask(self, expression: str, instead_of: ast.AST | None = None) -> str:
        """The repr that an expression has at the check, or an empty string."""
        asking = self.replace(instead_of or self.site.node, f"raise LookupError(repr(({expression})))", "")
        failure = self.run_with(asking)
        return failure.message if failure and failure.kind == "LookupError" else ""

    def around(self) -> Iterator[Site]:
        """The statement, and the blocks that it is in."""
        site: Site | None = self.site
        while site and not isinstance(site.node, FUNCTIONS):
            yield site
            site = site.parent


def site_on(source: Source, line: int) -> Site | None:
    found = [site for site in sites_of(source).values() if line in site.lines and not isinstance(site.node, FUNCTIONS)]
    return found[-1] if found else None


def is_steady(new: str, old: str = "") -> bool:
    """Whether a value is fit to be expected. One with an address, a temporary path or today's date is not."""
    today = datetime.date.today()
    days = [today.isoformat(), f"{today.year}, {today.month}, {today.day}", f"{today:%d %b %Y}", f"{today:%B %d, %Y}"]
    passing = [ADDRESS.pattern, *map(re.escape, [config.current().root, f"{tempfile.gettempdir()}/", *days])]
    return len(new) < LONGEST_TEXT and all(re.search(sign, old) or not re.search(sign, new) for sign in passing)


def expecting(new: str, old: str) -> str:
    """The reason for an update of a value."""
    is_long = len(new) > SHOWN or len(old) > SHOWN or "\n" in new + old
    return "expect the new result" if is_long else f"expect `{new}` instead of `{old}`"
