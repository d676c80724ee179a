"""Adds to a request what a worker on another machine needs: above all, a recipe for the environment."""

import contextlib
import os
from pathlib import Path

from pforge.errors import PForgeError
from pforge.records.environment import Original, Recipe, Shipment
from pforge.records.request import Request
from pforge.recovery import inventory, managed_environment
from pforge.recovery.interpreter import USUAL_NAMES, ambient_python, find_python
from pforge.recovery.preparation import is_enough
from pforge.sandbox.builds import Builds
from pforge.snapshots.snapshot import ALWAYS_LINKED, is_environment
from pforge.snapshots.tree import Tree, matches


def ship(request: Request, tree: Tree) -> Request:
    """For a project in a folder of this machine."""
    root = Path(request.project)
    recipe, original = _environment(request, tree)
    ignored = (path for path, entry in tree.entries.items() if entry.ignored and entry.kind == "file")
    kept_back = [path for path in ignored if not matches(path, request.settings.send_ignored)]
    shipment = Shipment(recipe=recipe, original=original, kept_back=sorted(kept_back), bulky=_bulky(root, tree))
    return request.model_copy(update={"shipment": shipment})


def ship_clone(request: Request, tree: Tree, python: str) -> Request:
    """For a clone whose environment was made for the purpose. Its ignored files are only what its build made."""
    root = Path(request.project)
    shipment = Shipment(recipe=_recipe(request, tree, root, python), original=None, bulky=_bulky(root, tree))
    return request.model_copy(update={"shipment": shipment})


def _environment(request: Request, tree: Tree) -> tuple[Recipe, Original | None]:
    """Describe the environment that `pforge fix` would use, else a venv that cannot run here, else a managed one."""
    root, named = Path(request.project), request.settings.python
    with contextlib.nullcontext() if named else contextlib.suppress(PForgeError):
        python = find_python(root, named) or ambient_python()
        version, path = inventory.ask_interpreter(python)
        recipe = inventory.recipe_of(version, path, root, request.name, tree)
        names = inventory.names_in(recipe)
        if named or ("pytest" in names and (Path(python).is_relative_to(root) or is_enough(python, root))):
            # A worker has its own variables, so it cannot reuse an environment that needs the sender's PYTHONPATH.
            needs_pythonpath = os.environ.get("PYTHONPATH") and recipe.paths
            return recipe, None if needs_pythonpath else inventory.original_of(python, path)
    for name in USUAL_NAMES:
        recipe = inventory.recipe_of(*inventory.read_layout(root / name), root, request.name, tree)
        if "pytest" in inventory.names_in(recipe):
            return recipe, None
    managed_environment.provide(root, provided := managed_environment.managed_python(root), Builds.of(request))
    version, path = inventory.ask_interpreter(str(provided))
    return _recipe(request, tree, root, str(provided)), inventory.original_of(str(provided), path)


def _recipe(request: Request, tree: Tree, root: Path, python: str) -> Recipe:
    recipe = inventory.recipe_of(*inventory.ask_interpreter(python), root, request.name, tree)
    uninstalled = not recipe.paths and "src" in tree.entries  # a src layout with no build configuration
    return recipe.model_copy(update={"paths": ["src"]}) if uninstalled else recipe


def _bulky(root: Path, tree: Tree) -> list[str]:
    return [
        path for path in tree.linked if Path(path).name not in ALWAYS_LINKED and not is_environment(str(root / path))
    ]
