"""The declared dependencies that no kept code imports."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ...localize.libraries import canonical
from .distributions import Installed
from .layout import Layout
from .reach import Reach
from .units import Unit

# Other libraries load these when they are there, often by a name in a URL or a setting that the project never holds.
BACKENDS = re.compile(
    r"(psycopg|pg8000|asyncpg|pymysql|mysql|mariadb|aiomysql|aiosqlite|pyodbc|oracledb|cx-oracle|pymssql|redis|hiredis"
    r"|pymemcache|pylibmc|lxml|html5lib|openpyxl|xlrd|xlsxwriter|pyarrow|fastparquet|s3fs|gcsfs|tzdata|certifi|pillow"
    r"|cryptography|bcrypt|argon2|brotli|zstandard|uvloop|httptools|gevent|eventlet|greenlet|pysocks|colorama|pyqt"
    r"|pyside|python-multipart|email-validator|setuptools|wheel|backports|types-|pytest-|django-|sphinx).*|.*-stubs"
)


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
