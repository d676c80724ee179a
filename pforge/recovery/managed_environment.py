"""The environment that pForge builds for a project that has none: in the user's cache, from a copy of the project."""

import contextlib
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Literal

import platformdirs

from pforge.errors import PForgeError
from pforge.records.base import Record
from pforge.records.environment import RemedyName
from pforge.records.redaction import Text
from pforge.recovery.declared_dependencies import Files
from pforge.recovery.diagnosis import Prerequisites
from pforge.recovery.interpreter import ambient_python
from pforge.recovery.inventory import ask_interpreter, original_of, stock_of
from pforge.recovery.neighbours import neighbours
from pforge.recovery.rebuild import READY, Environments, locked
from pforge.recovery.remedies import Remedies
from pforge.recovery.tools import NO_PROJECT, TIMEOUT, make_environment, run_tool
from pforge.sandbox.builds import Builds
from pforge.snapshots import git
from pforge.snapshots.ignoring import is_env_file
from pforge.snapshots.snapshot import ALWAYS_LINKED, CACHES, is_environment
from pforge.storage.store import Damaged, digest_of, parse

KEPT_SECONDS, RETRY_SECONDS = 30 * 24 * 3600, 600
BUILT = "pforge-built"  # in the environment: the files that the build has made, which an engine adds to its copy
SETTINGS = ("pyproject.toml", "uv.toml", ".python-version")  # uv looks for these in every folder above the project
DECLARATIONS = (*SETTINGS, "setup.py", "uv.lock", "pdm.toml", "poetry.toml")


class Provision(Record):
    """How the build of a managed environment went."""

    version: Literal[1] = 1
    remedies: list[RemedyName]
    setbacks: list[Text]
    at: float
    unbuilt: bool = False  # it was made for a review that could run no build


def managed_python(root: Path) -> Path:
    """The path of the managed environment's Python, built or not. It changes with what the project declares."""
    files = Prerequisites(Files.under(root)).files
    more = [Files.under(folder).data(path) for folder in [root, *neighbours(root)] for path in DECLARATIONS]
    declared = {path: data for path, data in files.seen.items() if not path.endswith(".py")}
    digest = digest_of(ascii([str(root), sorted(declared.items()), more]).encode())
    return platformdirs.user_cache_path("pforge") / "own" / digest[:20] / "environment/bin/python"


def is_ready(python: Path) -> bool:
    return (python.parents[2] / READY).exists() and python.exists()


def provide(root: Path, python: Path, builds: Builds, seconds: float = TIMEOUT) -> Provision:
    home = python.parents[2]
    with locked(home):
        provision = None
        with contextlib.suppress(Damaged):  # a write was cut short, so it is built again
            provision = parse(Provision, (home / READY).read_bytes()) if is_ready(python) else None
        if provision is None or _may_do_better(provision, builds):
            shutil.rmtree(home, ignore_errors=True)
            try:
                provision = _build(root, python.parents[1], builds, seconds)
            except PForgeError as error:
                shutil.rmtree(home, ignore_errors=True)
                provision = _borrow(root, python.parents[1], error)
            provision = provision.model_copy(update={"unbuilt": not builds.allowed})
        (home / READY).write_text(provision.model_dump_json(), encoding="utf-8")
    Environments(home.parent).collect(KEPT_SECONDS)
    return provision


def _may_do_better(provision: Provision, builds: Builds) -> bool:
    is_due = provision.at < time.time() - RETRY_SECONDS or (provision.unbuilt and builds.allowed)
    return bool(provision.setbacks) and is_due


def _build(root: Path, environment: Path, builds: Builds, seconds: float) -> Provision:
    with tempfile.TemporaryDirectory(prefix="pforge-build-") as name:
        copy, hidden = _copy(root, scratch := Path(name).resolve())
        remedies = Remedies(copy, environment, builds, is_managed=True, hidden=hidden, seconds=seconds)
        unbuilt = any(problem.check == "project" for problem in remedies.run())
        library = next(environment.glob("lib/*/site-packages"))
        _point_at_the_original(scratch, library)
        if (unbuilt or "project_install" not in remedies.applied) and (root / "src").is_dir():
            (library / "project.pth").write_bytes(os.fsencode(root / "src"))
        for file in (file for file in copy.rglob("*") if file.is_file() and not file.is_symlink()):
            path = file.relative_to(copy)
            litter = any(part in ("build", ".git", *CACHES) or part.endswith(".egg-info") for part in path.parts)
            if not (litter or (root / path).exists()):
                (environment / BUILT / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, environment / BUILT / path)
    return Provision(remedies=remedies.applied, setbacks=remedies.setbacks, at=time.time())


def _borrow(root: Path, environment: Path, error: PForgeError) -> Provision:
    """If the build fails, as without an index, makes an environment that sees the ambient Python's packages."""
    python = ambient_python()
    if "pytest" not in stock_of(python, root, "").packages:
        raise error
    make_environment(["--no-project", f"--python={python}", environment], NO_PROJECT, "An environment cannot be made")
    libraries = original_of(python, ask_interpreter(python)[1]).libraries
    lines = [*libraries, *(f"import site; site.addsitedir({entry!a})" for entry in libraries), str(root / "src")]
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_bytes(os.fsencode("\n".join(lines)))
    setback = f"{error}\nThe packages of {python} stand in for it."
    return Provision(remedies=[], setbacks=[setback], at=time.time())


def _copy(root: Path, scratch: Path) -> tuple[Path, list[Path]]:
    """Copies the project. Returns the copy, and the files with credentials that are left out and hidden from builds.

    Each path lies under `scratch` as it does under `/`, so the project finds its neighbours where it expects them.
    The copy has a repository of its own, since many builds take the version from git.
    """

    def in_scratch(path: Path) -> Path:
        (found := scratch / path.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        return found

    def left_out(folder: str, names: list[str]) -> list[str]:
        paths = {name: os.path.join(folder, name) for name in names}
        special = [name for name, path in paths.items() if not (os.path.isfile(path) or os.path.isdir(path))]
        hidden.extend(private := _env_files(Path(folder), names))
        unneeded = {*CACHES, *ALWAYS_LINKED, *(file.name for file in private)}
        return [*special, *(name for name in names if name in unneeded or is_environment(paths[name]))]

    top = git.top_of(root) or root
    hidden = [top / ".git/config"]  # a remote's address may hold a token
    for folder in root.parents:
        with contextlib.suppress(OSError):
            hidden += _env_files(folder, os.listdir(folder))
    if top != root or (root / ".git").exists():
        with contextlib.suppress(PForgeError):  # a build that needs it will say so
            run_tool(["git", "clone", "--quiet", "--shared", "--no-checkout", top, in_scratch(top)], scratch, "", "")
    above = (folder / name for folder in root.parents for name in SETTINGS if os.access(folder / name, os.R_OK))
    paths = {root, *neighbours(root), *above}
    for path in (path for path in paths if paths.isdisjoint(path.parents)):
        if path.is_dir():
            shutil.copytree(path, in_scratch(path), symlinks=True, ignore=left_out, dirs_exist_ok=True)
        else:
            shutil.copy(path, in_scratch(path))
    return in_scratch(root), hidden


def _env_files(folder: Path, names: list[str]) -> list[Path]:
    """The untracked `.env` files. A tracked one is part of the project."""
    files = (folder / name for name in names if is_env_file(name))
    return [file for file in files if os.path.isfile(file) and not git.tracks(file)]


def _point_at_the_original(scratch: Path, library: Path) -> None:
    """Editable installs have recorded the paths of the copy. Replaces them with the project's real paths."""
    for file in [*library.glob("*.pth"), *library.glob("_*.py"), *library.glob("*.dist-info/direct_url.json")]:
        text = data = file.read_bytes()
        for old, new in ((scratch.as_uri(), "file://"), (str(scratch), "")):
            text = text.replace(os.fsencode(old), os.fsencode(new))
        if text != data:
            file.unlink()  # it may be a link into uv's cache
            file.write_bytes(text)
