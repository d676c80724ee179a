"""Lists what an environment has installed, from its packages' metadata and without importing any of them."""

import configparser
import contextlib
import json
import os
import re
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from pforge.errors import PForgeError
from pforge.records.environment import Original, Recipe
from pforge.recovery.diagnosis import Stock
from pforge.recovery.tools import run_tool
from pforge.sandbox.builds import Builds, build_variables
from pforge.snapshots.tree import Tree
from pforge.storage.store import digest_of

QUESTION = "import json, platform, sys; print('\\n' + json.dumps([platform.python_version(), sys.path]))"


def ask_interpreter(python: str) -> tuple[str, list[str]]:
    """Python's version and `sys.path`. It runs confined, since it starts by running the `.pth` files of builds."""
    failure, remedy = f"{python} is not a working Python", "Name the project's interpreter with --python."
    try:
        with tempfile.TemporaryDirectory(prefix="pforge-ask-") as scratch:
            command = Builds().confine([python, "-B", "-c", QUESTION], [Path(scratch)])
            answer = run_tool(command, Path("/"), failure, remedy, 60, build_variables(Path(scratch)))
        version, path = json.loads(answer.split("\n")[-2])
    except (ValueError, IndexError):
        raise PForgeError(f"{failure}.", remedy) from None
    return version, [os.path.realpath(entry) for entry in path if entry and os.path.isdir(entry)]


def packages_on(path: Sequence[str]) -> dict[str, metadata.Distribution]:
    """The distributions on a `sys.path`, by canonical name. Of two with one name, the first is kept, as by Python."""
    packages: dict[str, metadata.Distribution] = {}
    for package in metadata.distributions(path=list(path)):
        with contextlib.suppress(KeyError, FileNotFoundError):  # Python 3.15 raises these for broken metadata
            if name := package.name:
                packages.setdefault(canonicalize_name(name), package)
    return packages


def stock_of(python: str, root: Path, name: str) -> Stock:
    version, path = ask_interpreter(python)
    packages = packages_on(path)
    project = next((key for key, package in packages.items() if _is_project(package, root, name)), "")
    versions = {key: package.version for key, package in packages.items()}
    return Stock(version, versions, lambda key: packages[key].requires or [], project)


def read_layout(environment: Path) -> tuple[str, list[str]]:
    """Like `ask_interpreter`, for a virtual environment whose Python cannot be run here, as in a mounted folder."""
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    with contextlib.suppress(OSError, ValueError, configparser.Error):
        settings.read_string("[DEFAULT]\n" + (environment / "pyvenv.cfg").read_text(encoding="utf-8"))
    version = settings.defaults().get("version") or settings.defaults().get("version_info", "")
    return version, [str(folder) for folder in environment.glob("lib/*/site-packages") if version]


def original_of(python: str, path: Sequence[str]) -> Original:
    libraries = [entry for entry in path if entry.endswith("-packages")]
    return Original(python=python, libraries=libraries, stamp=stamp_of(libraries))


def stamp_of(libraries: Sequence[str]) -> str:
    """A digest that changes with any package's version, since the metadata folders have it in their names."""
    names = (folder.name for library in libraries for folder in Path(library).glob("*-info"))
    return digest_of(json.dumps(sorted(names)).encode())


def recipe_of(version: str, path: Sequence[str], root: Path, name: str, tree: Tree) -> Recipe:
    inside = (os.path.relpath(entry, root) for entry in path)
    paths = [folder for folder in inside if folder == "." or folder in tree.entries]
    packages: dict[str, str | None] = {}
    project = None
    for found, package in packages_on(path).items():
        if _is_project(package, root, name):
            project = project or package
        else:
            by_conda = (package.read_text("INSTALLER") or "").strip() == "conda"  # its URL is just a build folder
            packages[found] = _pin(found, package.version, {} if by_conda else _direct_url(package))
    return Recipe(
        python_version=version,
        folder=root.name,
        packages=sorted(filter(None, packages.values())),
        left_out=sorted(package for package, pin in packages.items() if not pin),
        paths=list(dict.fromkeys([*paths, *(_package_folders(project, tree) if project else [])])),
        installed=(project.name, project.version) if project else None,
        entry_points=(project and project.read_text("entry_points.txt")) or "",
    )


def names_in(recipe: Recipe) -> set[str]:
    return {re.split(r"[= ]", pin)[0] for pin in recipe.packages}.union(recipe.left_out)


def _direct_url(package: metadata.Distribution) -> Any:
    return json.loads(package.read_text("direct_url.json") or "{}")


def _is_project(package: metadata.Distribution, root: Path, name: str) -> bool:
    source = _direct_url(package)
    folder = Path(os.path.realpath(unquote(urlsplit(source["url"]).path))) if "dir_info" in source else None
    return canonicalize_name(package.name) == canonicalize_name(name) or folder == root


def _pin(name: str, version: str, source: dict[str, dict[str, str]]) -> str | None:
    """A requirement for exactly this package. None if it came from a local file: an index may have a namesake."""
    url = str(source.get("url", ""))
    if not url:
        return f"{name}=={version}"
    if url.startswith("file:"):
        return None
    if vcs := source.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{name} @ {url}" + (f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else "")


def _package_folders(project: metadata.Distribution, tree: Tree) -> list[str]:
    """The folders of the tree that hold the project's installed modules."""
    names = (project.read_text("top_level.txt") or "").split()
    names += [file.parts[0].removesuffix(".py") for file in project.files or [] if file.suffix == ".py"]
    names.append(canonicalize_name(project.name).replace("-", "_"))
    folders = []
    for name in dict.fromkeys(names):
        found = [Path(path) for path in tree.entries if path.rpartition("/")[2] in (name, f"{name}.py")]
        found = [path for path in found if path.parts[0] not in ("build", "docs", "tests")]
        folders += [str(min(found, key=lambda path: len(path.parts)).parent)] if found else []
    return folders or (["src"] if "src" in tree.entries else [])
