"""What must hold before any test is run."""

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
    """And whether it is that of pForge's own environment, which may have yet to be built."""
    if python := find_python(root, named):
        return python, False
    from pforge.recovery.managed_environment import own_python

    return (python, False) if is_enough(python := ambient_python(), root) else (str(own_python(root)), True)


def is_enough(python: str, root: Path) -> bool:
    """Whether no remedy would make an environment any better for the tests."""
    from pforge.recovery.declared_dependencies import Files
    from pforge.recovery.diagnosis import Prerequisites
    from pforge.recovery.inventory import stock_of

    wanted = Prerequisites(Files.under(root))
    return all(one.harmless or not one.remedy for one in wanted.problems(stock_of(python, root, wanted.needs.name)))


def own_site(request: Request, *, build: bool = True) -> Placement:
    """The project's own folder and environment, on this machine. In a job, it is for the recovery agent to build."""
    python, provided = choose_python(root := Path(request.project), request.settings.python)
    if provided and build:
        from pforge.recovery.managed_environment import provide

        provide(root, Path(python), Builds.of(request))
    sandbox = choose_level(request.settings.sandbox)
    return Placement(folder=request.project, python=python, sandbox=sandbox, provided=provided)


def equip(workspace: Workspace, *, build: bool = True) -> Workspace:
    """The workspace at the project's own site, with an engine starting there if it can."""
    equipped = replace(workspace, site=(site := own_site(workspace.request, build=build)))
    with equipped.engine(workspace.request.tree) if build or not site.provided else contextlib.nullcontext():
        return equipped


def check_environment(workspace: Workspace, tree: str) -> Environment:
    with workspace.engine(tree) as engine:
        versions, python = engine.versions, engine.confinement.site.python
    if not versions["pytest"]:
        raise PForgeError(f"pytest is not installed in {python}.", DOCTOR)
    if int(versions["pytest"].split(".")[0]) < OLDEST_PYTEST:
        raise PForgeError(
            f"{python} has pytest {versions['pytest']}, and pForge needs {OLDEST_PYTEST} or later.", DOCTOR
        )
    return Environment(
        python=python,
        python_version=versions["python"],
        pytest_version=versions["pytest"],
        sandbox=engine.confinement.site.sandbox,
        packages=versions["packages"],
    )
