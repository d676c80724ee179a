"""What the installed distributions give and ask for, read from their metadata and files."""

from __future__ import annotations

import contextlib
import importlib.metadata
import re
from pathlib import Path

from ...localize.libraries import canonical, distributions
from .layout import reachable

NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
SCRIPTS = {"console_scripts", "gui_scripts"}


class Installed:
    def __init__(self) -> None:
        self._all: dict[str, importlib.metadata.Distribution] = {}
        for name, distribution in distributions():
            self._all.setdefault(canonical(name), distribution)

    def __contains__(self, name: str) -> bool:
        return name in self._all

    def modules(self, name: str) -> list[str]:
        if name not in self._all:
            return []
        files = (file for file in self._all[name].files or [] if file.suffix in (".py", ".so", ".pyd"))
        tops = {file.parts[0].partition(".")[0] for file in files}
        tops.update((self._all[name].read_text("top_level.txt") or "").split())
        return sorted(top for top in tops if top.isidentifier())

    def role(self, name: str) -> str:
        """How a distribution may be of use without being imported. Empty if in no known way."""
        distribution = self._all[name]
        files, groups = distribution.files or [], {point.group for point in distribution.entry_points}
        if plugins := sorted(groups - SCRIPTS):
            return f"it is a plugin for {plugins[0]}"
        if groups or any(file.parts[0] == ".." for file in files):
            return "it installs a command or data, which may be used without an import"
        if any(file.suffix == ".pth" for file in files):
            return "it acts when Python starts"
        return "" if self.modules(name) else "it gives no module of its own"

    def requirements(self, name: str, with_extras: bool = False) -> set[str]:
        lines = (self._all[name].requires or []) if name in self._all else []
        found = (NAME.match(line) for line in lines if with_extras or not re.search(r"\bextra\s*==", line))
        return {canonical(match[0]) for match in found if match}

    def brought_by(self, name: str) -> list[str]:
        """A distribution, followed by all that it requires, directly or not."""
        return reachable([name], lambda package: sorted(self.requirements(package)))

    def imports_of(self, name: str) -> set[str]:
        """The top-level modules that a distribution's source imports, whether it declares them or not."""
        found: set[bytes] = set()
        for file in (self._all[name].files or []) if name in self._all else []:
            if file.suffix == ".py" and "tests" not in file.parts:
                with contextlib.suppress(OSError):
                    found.update(re.findall(rb"(?m)^[ \t]*(?:from|import) +(\w+)", Path(file.locate()).read_bytes()))
        return {module.decode() for module in found}
