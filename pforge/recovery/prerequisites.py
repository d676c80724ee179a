"""What must hold before any test is run."""

from dataclasses import replace
from pathlib import Path

from pforge.errors import PForgeError
from pforge.messaging.records import Environment, Request, Site
from pforge.recovery.interpreter import find_python
from pforge.sandbox.levels import choose_level
from pforge.sandbox.workspace import Workspace

OLDEST_PYTEST = 7


def own_site(request: Request) -> Site:
    """The project's own folder and environment, on this machine."""
    python = find_python(Path(request.project), request.settings.python)
    return Site(folder=request.project, python=python, sandbox=choose_level(request.settings.sandbox))


def equip(workspace: Workspace) -> Workspace:
    """The workspace at the project's own site, with an engine starting there."""
    equipped = replace(workspace, site=own_site(workspace.request))
    with equipped.engine(workspace.request.tree):
        return equipped


def check_environment(workspace: Workspace, tree: str) -> Environment:
    with workspace.engine(tree) as engine:
        versions, python = engine.versions, engine.confinement.site.python
    remedy = "or name the interpreter that runs your tests with --python."
    if not versions["pytest"]:
        raise PForgeError(f"pytest is not installed in {python}.", f"Install it there, {remedy}")
    if int(versions["pytest"].split(".")[0]) < OLDEST_PYTEST:
        cause = f"{python} has pytest {versions['pytest']}, and pForge needs {OLDEST_PYTEST} or later."
        raise PForgeError(cause, f"Upgrade it, {remedy}")
    return Environment(
        python=python,
        python_version=versions["python"],
        pytest_version=versions["pytest"],
        sandbox=engine.confinement.site.sandbox,
    )
