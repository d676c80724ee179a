"""The imports that a project makes and does not declare. They are reported, and never guessed at."""

import ast
import contextlib
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from pforge.records.environment import Problem
from pforge.recovery.diagnosis import Prerequisites, requirements_in
from pforge.recovery.inventory import ask_interpreter, packages_on

ASIDE = {"doc", "docs", "example", "examples", "bench", "benchmarks", "scripts", "tools", "setup.py", "noxfile.py"}


def undeclared(root: Path, files: list[str], python: str, wanted: Prerequisites, own: str) -> Iterator[Problem]:
    """`own` is the name under which the project is installed."""
    given, requires = dict[str, set[str]](), list[str]()
    for name, package in packages_on(ask_interpreter(python)[1]).items():
        requires += (package.requires or []) if name == own else []
        for top in {file.parts[0].partition(".")[0] for file in package.files or []}:
            given.setdefault(top, set()).add(name)
    declared = {one.name for one in [*wanted.needs.wanted, *wanted.needs.others]} | {own, "pytest"}
    declared.update(canonicalize_name(one.name) for one in requirements_in(requires))
    known = {*sys.stdlib_module_names, *(part.partition(".")[0] for file in files for part in file.split("/"))}
    for file in sorted(one for one in files if one.endswith(".py") and ASIDE.isdisjoint(PurePosixPath(one).parts)):
        for module, line in _imports(root / file):
            providers = given.get(module, set())
            if module not in known and declared.isdisjoint({*providers, canonicalize_name(module)}):
                known.add(module)
                state = "is installed, but" if providers else "is not installed, and"
                yield Problem(
                    check="import",
                    cause=f"{file}:{line} imports `{module}`, which {state} not declared.",
                    advice=f"Declare {' or '.join(sorted(providers)) or 'the package that has it'} as a dependency.",
                    harmless=bool(providers),
                )


def _imports(file: Path) -> Iterator[tuple[str, int]]:
    """Only those that are made whatever happens. A file that this Python cannot parse has none."""
    with contextlib.suppress(SyntaxError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.Import):
                yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0], node.lineno
