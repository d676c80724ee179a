"""Gets a job ready to run on this machine: chooses its interpreter and sandbox, and checks that pytest is there."""

import contextlib
from dataclasses import replace
from pathlib import Path

from pforge.errors import PForgeError
from pforge.records.environment import Environment, Placement
from pforge.records.request import Request
from pforge.recovery.interpreter import ambient_python, find_python
from pforge.sandbox.builds import Builds
from pforge.sandbox.levels import choose_level
from pforge.sandbox.workspace import Workspace

OLDEST_PYTEST = 7
DOCTOR = "`pforge doctor --apply` installs what the project declares; --python names another interpreter."


def choose_python(root: Path, named: str | None) -> tuple[str, bool]:
    """The interpreter, and whether it is that of the managed environment, which may not be built yet."""
    if python := find_python(root, named):
        return python, False
    from pforge.recovery.managed_environment import managed_python

    return (python, False) if is_enough(python := ambient_python(), root) else (str(managed_python(root)), True)


def is_enough(python: str, root: Path) -> bool:
    """Whether an interpreter has all that pForge could install for the tests."""
    from pforge.recovery.declared_dependencies import Files
    from pforge.recovery.diagnosis import Prerequisites
    from pforge.recovery.inventory import stock_of

    wanted = Prerequisites(Files.under(root))
    problems = wanted.problems(stock_of(python, root, wanted.declared.name))
    return all(problem.harmless or not problem.remedy for problem in problems)


def local_placement(request: Request, *, build: bool = True) -> Placement:
    """The project's folder and environment on this machine. A job passes `build=False`: its recovery agent builds."""
    python, provided = choose_python(root := Path(request.project), request.settings.python)
    if provided and build:
        from pforge.recovery.managed_environment import provide

        provide(root, Path(python), Builds.of(request))
    sandbox = choose_level(request.settings.sandbox)
    return Placement(folder=request.project, python=python, sandbox=sandbox, provided=provided)


def equip(workspace: Workspace, *, build: bool = True) -> Workspace:
    """The workspace, placed on this machine. An engine is started ahead, unless the environment is yet to be built."""
    equipped = replace(workspace, placement=(site := local_placement(workspace.request, build=build)))
    with equipped.engine(workspace.request.tree) if build or not site.provided else contextlib.nullcontext():
        return equipped


def check_environment(workspace: Workspace, tree: str) -> Environment:
    with workspace.engine(tree) as engine:
        versions, python = engine.versions, engine.confinement.placement.python
    if not versions["pytest"]:
        raise PForgeError(f"pytest is not installed in {python}.", DOCTOR)
    if int(versions["pytest"].split(".")[0]) < OLDEST_PYTEST:
        cause = f"{python} has pytest {versions['pytest']}, and pForge needs {OLDEST_PYTEST} or later."
        raise PForgeError(cause, DOCTOR)
    return Environment(
        python=python,
        python_version=versions["python"],
        pytest_version=versions["pytest"],
        sandbox=engine.confinement.placement.sandbox,
        packages=versions["packages"],
    )
