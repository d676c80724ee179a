"""What must hold before any test is run."""

from dataclasses import replace
from pathlib import Path

from pforge.errors import PForgeError
from pforge.messaging.records import Environment
from pforge.recovery.interpreter import find_python
from pforge.sandbox.levels import choose_level
from pforge.sandbox.workspace import Workspace

OLDEST_PYTEST = 7


def equip(workspace: Workspace) -> Workspace:
    """The workspace, with an interpreter and a sandbox chosen and an engine starting in them."""
    request = workspace.request
    interpreter = find_python(Path(request.project), request.settings.python), choose_level(request.settings.sandbox)
    equipped = replace(workspace, interpreter=interpreter)
    with equipped.engine(request.tree):
        return equipped


def check_environment(workspace: Workspace) -> Environment:
    with workspace.engine(workspace.request.tree) as engine:
        versions, python = engine.versions, engine.confinement.python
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
        sandbox=engine.confinement.level,
    )
