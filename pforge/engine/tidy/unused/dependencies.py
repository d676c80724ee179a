"""The declared dependencies that no kept code imports."""

from __future__ import annotations

import ast
import contextlib
import importlib.metadata
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...localize.libraries import canonical, distributions
from .layout import Layout, reachable
from .reach import Reach
from .units import Unit

# Other libraries load these when they are there, often by a name in a URL or a setting that the project never holds.
BACKENDS = re.compile(
    r"(psycopg|pg8000|asyncpg|pymysql|mysql|mariadb|aiomysql|aiosqlite|pyodbc|oracledb|cx-oracle|pymssql|redis|hiredis"
    r"|pymemcache|pylibmc|lxml|html5lib|openpyxl|xlrd|xlsxwriter|pyarrow|fastparquet|s3fs|gcsfs|tzdata|certifi|pillow"
    r"|cryptography|bcrypt|argon2|brotli|zstandard|uvloop|httptools|gevent|eventlet|greenlet|pysocks|colorama|pyqt"
    r"|pyside|python-multipart|email-validator|setuptools|wheel|backports|types-|pytest-|django-|sphinx).*|.*-stubs"
)
NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
SCRIPTS = {"console_scripts", "gui_scripts"}


class Unused(NamedTuple):
    name: str
    modules: list[str]
    users: set[Unit]
    doubt: str


def unused_dependencies(names: list[str], layout: Layout, reach: Reach, settings: dict[str, str]) -> Iterator[Unused]:
    """`settings` has the text of the files that configure or run things."""
    installed = Installed()
    imports_of = cache(installed.imports_of)
    strings = {
        module.path: "\n".join(
            node.value
            for node in module.source.nodes
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and "\n" not in node.value
        )
        for module in layout.modules
        if module.path != "setup.py"
    }

    def is_imported(name: str) -> bool:
        return any(("package", top) in reach.keys for top in installed.modules(name) or [name.replace("-", "_")])

    def doubt_about(name: str) -> str:
        if name not in installed:
            return "it is not installed, so its modules are not known"
        if role := installed.role(name):
            return role
        if BACKENDS.fullmatch(name):
            return "other libraries load it when it is there"
        spellings = "|".join(re.escape(spelling) for spelling in {name, *installed.modules(name)})
        for path, text in {**strings, **settings}.items():
            if re.search(rf"(?i)(?<![\w-])({spellings})(?![\w-])", text):
                return f"{path} names it"
        for package in installed.brought_by(name)[1:]:
            if package not in names and is_imported(package):
                return f"it brings {package}, which the project imports and does not declare"
        for package in dict.fromkeys(brought for top in names if top != name for brought in installed.brought_by(top)):
            wants = name in installed.requirements(package, with_extras=True)
            if package != name and (wants or not imports_of(package).isdisjoint(installed.modules(name))):
                return f"{package} can use it"
        return ""

    for name in (name for name in map(canonical, names) if not is_imported(name)):
        modules = installed.modules(name)
        yield Unused(name, modules, reach.dead_askers(("package", top) for top in modules), doubt_about(name))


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
