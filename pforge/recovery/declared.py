"""What a project says that it needs, for one that comes without an environment."""

import contextlib
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from pforge.recovery.tools import run_uv
from pforge.settings import read_pyproject

FOR_TESTS = ("test", "tests", "testing")
FILES = [
    "requirements.txt",
    *(
        form.format(name)
        for name in FOR_TESTS
        for form in ("requirements-{}.txt", "{}-requirements.txt", "requirements/{}.txt")
    ),
]
FILES_FOR_DEVELOPERS = ["requirements-dev.txt", "dev-requirements.txt", "requirements/dev.txt"]


def is_satisfied(root: Path, installed: set[str]) -> bool:
    """Whether it is plain that an environment with these packages has all that the project declares."""
    pyproject = read_pyproject(root / "pyproject.toml")
    project = _table(pyproject, "project")
    extras, groups = _table(project, "optional-dependencies"), _table(pyproject, "dependency-groups")
    for_tests = (text for table in (extras, groups) for name in _chosen(table) for text in table[name])
    with contextlib.suppress(InvalidRequirement, TypeError):
        wanted = map(Requirement, [*project.get("dependencies", []), *for_tests])
        needed = {canonicalize_name(one.name) for one in wanted if not one.marker or one.marker.evaluate()}
        return needed <= installed and not _files(root) and not (root / "setup.py").exists()
    return False


def install_declared(root: Path, environment: Path) -> str:
    """Make an environment, and return its interpreter. The build may write to `root`, so that is a copy."""
    pyproject = read_pyproject(root / "pyproject.toml")
    extras = _chosen(_table(_table(pyproject, "project"), "optional-dependencies"))
    wanted = ["pytest"]
    if "build-system" in pyproject or (root / "setup.py").exists():
        wanted += ["-e", f".[{','.join(extras or FOR_TESTS)}]"]
    elif "project" in pyproject:
        wanted += ["-r", "pyproject.toml", *(f"--extra={extra}" for extra in extras)]
    wanted += [f"--group={group}" for group in _chosen(_table(pyproject, "dependency-groups"))]
    wanted += [f"--requirements={file}" for file in _files(root)]
    failure, python = f"What {root.name} declares cannot be installed", environment / "bin/python"
    run_uv(["venv", environment], root, failure)
    run_uv(["pip", "install", "--python", python, *wanted], root, failure)
    return str(python)


def _chosen(table: dict[str, Any]) -> list[str]:
    """What developers need is often much more than what the tests do."""
    return [name for name in FOR_TESTS if name in table] or ["dev"] * ("dev" in table)


def _files(root: Path) -> list[str]:
    found = [file for file in FILES if (root / file).is_file()]
    has_tests = any(file != FILES[0] for file in found)
    return found + [file for file in FILES_FOR_DEVELOPERS if (root / file).is_file() and not has_tests]


def _table(parent: dict[str, Any], name: str) -> dict[str, Any]:
    return found if isinstance(found := parent.get(name), dict) else {}
