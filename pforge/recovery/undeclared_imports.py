"""Finds the modules that a project imports and does not declare. They are reported, and never installed on a guess."""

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

SKIPPED = {"doc", "docs", "example", "examples", "bench", "benchmarks", "scripts", "tools", "setup.py", "noxfile.py"}


def undeclared(root: Path, files: list[str], python: str, wanted: Prerequisites, project: str) -> Iterator[Problem]:
    """`project` is the name under which the project is installed."""
    given, requires = dict[str, set[str]](), list[str]()
    for name, package in packages_on(ask_interpreter(python)[1]).items():
        requires += (package.requires or []) if name == project else []
        for top in {file.parts[0].partition(".")[0] for file in package.files or []}:
            given.setdefault(top, set()).add(name)
    declared = {need.name for need in [*wanted.declared.wanted, *wanted.declared.others]} | {project, "pytest"}
    declared.update(canonicalize_name(requirement.name) for requirement in requirements_in(requires))
    known = {*sys.stdlib_module_names, *(part.partition(".")[0] for file in files for part in file.split("/"))}
    code = (path for path in files if path.endswith(".py") and SKIPPED.isdisjoint(PurePosixPath(path).parts))
    for file in sorted(code):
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
    """The unconditional imports at module level, with their lines. A file that does not parse has none."""
    with contextlib.suppress(SyntaxError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.Import):
                yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0], node.lineno
