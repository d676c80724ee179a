"""Checks a project's environment, and mends it if that is asked for."""

from pathlib import Path
from typing import Literal

from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.intake.request import nearest_project
from pforge.records.base import Record
from pforge.records.environment import Problem, RemedyName
from pforge.recovery import inventory, undeclared_imports
from pforge.recovery.declared_dependencies import Files
from pforge.recovery.diagnosis import Prerequisites
from pforge.recovery.preparation import choose_python
from pforge.recovery.remedies import NO_ENVIRONMENT, Remedies
from pforge.sandbox.builds import Builds
from pforge.snapshots.snapshot import source_paths


class Checkup(Record):
    version: Literal[1] = 1
    project: str
    python: str | None  # None if the project has no environment
    python_version: str | None
    healthy: bool
    problems: list[Problem]
    mendable: bool  # `--apply` has a remedy for at least one problem
    applied: list[RemedyName] = []


def doctor(project: Project, *, apply: bool = False) -> Checkup:
    root = nearest_project(project.folder)  # a member of a workspace has its own declarations
    python, absent = choose_python(root, project.settings.python)
    environment = root / ".venv" if absent else Path(python).parents[1]
    is_shared = not absent and not any((environment / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
    remedies = Remedies(root, environment, Builds(project.settings.sandbox, trusted=True), is_managed=False)
    if apply and is_shared and any(map(remedies.can_mend, _diagnose(root, python)[1])):
        raise PForgeError(f"{python} belongs to the system, so pForge installs nothing there.", "Make a `.venv`.")
    if apply and not is_shared:
        remedies.run()
        python, absent = str(remedies.python), False
    version, problems = (None, [NO_ENVIRONMENT]) if absent else _diagnose(root, python)
    problems += [Problem(check="project", cause=setback) for setback in remedies.setbacks]
    return Checkup(
        project=str(root),
        python=None if absent else python,
        python_version=version,
        healthy=all(problem.harmless and problem.check != "lock" for problem in problems),
        problems=problems,
        mendable=not (apply or is_shared) and any(map(remedies.can_mend, problems)),
        applied=remedies.applied,
    )


def _diagnose(root: Path, python: str) -> tuple[str, list[Problem]]:
    """Undeclared imports are checked only if no declared package is missing, since that might provide them."""
    wanted = Prerequisites(Files.under(root))
    stock = inventory.stock_of(python, root, wanted.declared.name)
    problems = wanted.problems(stock)
    required = [problem for problem in problems if problem.check in ("dependency", "project")]
    if all(problem.harmless or problem.package in stock.packages for problem in required):
        problems += undeclared_imports.undeclared(root, source_paths(root), python, wanted, stock.project or "")
    return stock.python_version, problems
