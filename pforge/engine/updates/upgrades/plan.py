"""One migration as it is worked out: the uses of a library, the versions to ask, and what is to change."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from ...code.source import Source
from ...code.standard_library import CALLS, SUCCESSORS
from ...protocol.outcomes import Failure
from ...protocol.requests import Release
from ...strategies.edit_context import FilePiece
from . import earlier, lookup
from .lookup import INSTALLED, look_up
from .rewriting import Rewriter
from .successors import Successor
from .uses import Binding, Uses, passed_on_by

Result = TypeVar("Result")
STANDARD = {name.partition(".")[0] for name in [*SUCCESSORS, *CALLS]}


class Versions(NamedTuple):
    """The versions of the library that can be asked besides the installed one, and until when."""

    deadline: float
    previous: Release | None = None
    oldest: Release | None = None


class Step(NamedTuple):
    path: str
    line: int
    reason: str
    evidence: str


class Plan:
    """`renames.py`, `calls.py` and `members.py` fill it in, each for one kind of change."""

    def __init__(self, sources: Sequence[Source], failure: Failure, versions: Versions) -> None:
        self.sources, self.failure, self.library, self.oldest = sources, failure, failure.library, versions.oldest
        self.is_warning, self._deadline = failure.kind.endswith("Warning"), versions.deadline
        # A deprecated name is still there, so the installed version is its own previous one.
        installed: Release = {"name": f"the installed {self.library}", "folder": INSTALLED}
        self._previous = (installed if self.is_warning else versions.previous) if self.library else None
        self.release = self._previous["name"] if self._previous else ""
        self._packages = {self.library} if self.library else STANDARD
        exported = {name for source in sources for name in self._taken_from_others(source)}
        passed_on = passed_on_by(sources, self._packages)
        signs = {*self._packages, *(module for module, _ in passed_on)}
        wanted = (source for source in sources if any(sign in source.text for sign in signs))
        self._files = [Rewriter(Uses(source, passed_on), exported) for source in wanted]
        bindings = ((file, one) for file in self._files for one in file.uses.bindings)
        self.bindings = [(file, one) for file, one in bindings if one.is_direct and self._is_ours(one)]
        self.uses = [(file, use) for file in self._files for use in file.uses.uses if self._is_ours(use.binding)]
        self.missing: dict[str, str] = {}  # the full names that are gone, each with what the library says of it
        self.renamed: list[FilePiece] = []  # the pieces that touch no import
        self.steps: list[Step] = []
        self.doubts: list[str] = []
        self.has_met_it = False  # the previous version has something that is gone now

    def pieces(self) -> list[FilePiece]:
        found = [(file.source.path, *piece) for file in self._files for piece in file.pieces(self.missing)]
        return list(dict.fromkeys([*found, *self.renamed]))

    def installed(self, work: Callable[[], Result]) -> Result | None:
        """What `work` returns on the installed version. The next two ask the other versions, if there are any."""
        return lookup.ask(INSTALLED, work, self._deadline)

    def in_previous(self, work: Callable[[], Result]) -> Result | None:
        return lookup.ask(self._previous["folder"], work, self._deadline) if self._previous else None

    def in_oldest(self, work: Callable[[], Result]) -> Result | None:
        def if_it_runs() -> Result | None:  # an old library may not, on this Python
            return work() if look_up(self.library).exists else None

        return lookup.ask(self.oldest["folder"], if_it_runs, self._deadline) if self.oldest and self.library else None

    def best(self, options: dict[str, list[Successor]]) -> dict[str, Successor]:
        """Of the surest successors of each name, one that the oldest allowed version has too."""
        every = {one.dotted for found in options.values() for one in found}
        lacking = (every and self.in_oldest(lambda: {name for name in every if not look_up(name).exists})) or set()
        marked = ((old, [one._replace(is_too_new=one.dotted in lacking) for one in options[old]]) for old in options)
        return {old: min(found, key=lambda one: (bool(one.doubt), one.is_too_new)) for old, found in marked if found}

    def note(self, source: Source, line: int, old: str, new: Successor) -> None:
        self.steps.append(Step(source.path, line, f"use `{new.shown}` instead of `{old}`", new.evidence))
        self.doubts += [new.doubt] if new.doubt else []
        if new.is_too_new:
            self.doubt_the_oldest(new.shown)

    def doubt_the_oldest(self, what: str) -> None:
        assert self.oldest
        self.doubts.append(f"The project allows {self.oldest['name']}, which lacks `{what}`: raise that bound.")

    def doubt_a_leftover(self, source: Source, line: int, what: str) -> None:
        self.doubts.append(f"{source.path}:{line} still uses `{what}`, for which no successor is known.")

    def class_named(self, name: str) -> str:
        """The full name of the library's only class of this name, or an empty string."""

        def find() -> set[str]:
            values = (look_up(one).value for one in lookup.definitions(self.library, name))
            return {found for value in values if isinstance(value, type) for found in earlier.names_of(value, "")[:1]}

        found = self.installed(find) or set()
        return found.pop() if len(found) == 1 else ""

    def _is_ours(self, binding: Binding) -> bool:
        return binding.imported.partition(".")[0] in self._packages and binding.alias.name != "*"

    def _taken_from_others(self, source: Source) -> Iterator[str]:
        for node in (node for node in source.nodes if isinstance(node, ast.ImportFrom)):
            if node.level or (node.module or "").partition(".")[0] not in self._packages:
                yield from (alias.name for alias in node.names)
