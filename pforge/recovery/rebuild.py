"""Rebuilds a project's environment on a worker from its recorded versions, and caches it for the next job."""

import contextlib
import fcntl
import os
import re
import shutil
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from pforge.errors import PForgeError
from pforge.records.environment import Recipe
from pforge.recovery.declared_dependencies import Files
from pforge.recovery.installer import Installer
from pforge.recovery.sources import read_supply
from pforge.recovery.tools import make_environment
from pforge.sandbox.builds import Builds
from pforge.storage.store import digest_of

READY = "ready-1"  # the number is the version of the folder's layout


class Environments:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def provide(self, recipe: Recipe, files: Files, builds: Builds) -> tuple[Path, Path]:
        """Returns the interpreter, and the empty folder that stands for the project. `files` name the indexes."""
        sources = read_supply(files, self._folder, self._folder).without_logins()
        home = self._folder / digest_of(ascii([recipe.model_dump_json(exclude={"left_out"}), sources]).encode())[:20]
        python, project = home / "environment/bin/python", home / "project" / recipe.folder
        if not all((project / path).resolve().is_relative_to(home.resolve()) for path in [".", *recipe.paths]):
            raise PForgeError("The job's recipe names a folder outside the project.")
        with locked(home):
            if not ((home / READY).exists() and python.exists()):
                shutil.rmtree(home, ignore_errors=True)
                _build(recipe, home, project, files, builds)
            (home / READY).touch()
        return python, project

    def collect(self, seconds: float) -> None:
        """Removes the environments that no job has used for so many seconds."""
        for home in self._folder.glob("*/"):
            with contextlib.suppress(BlockingIOError), locked(home, fcntl.LOCK_NB):
                if not (home / READY).exists() or (home / READY).stat().st_mtime <= time.time() - seconds:
                    shutil.rmtree(home, ignore_errors=True)


@contextlib.contextmanager
def locked(home: Path, flags: int = 0) -> Iterator[None]:
    home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(home.with_suffix(".lock"), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | flags)
        yield


def _build(recipe: Recipe, home: Path, project: Path, files: Files, builds: Builds) -> None:
    for path in [".", *recipe.paths]:  # Python leaves a missing folder off its path
        (project / path).mkdir(parents=True, exist_ok=True)
    (home / "pins.txt").write_text("\n".join(recipe.packages), encoding="utf-8")
    failure = f"The environment of {recipe.folder} cannot be built from its recorded versions"
    minor = ".".join(recipe.python_version.split(".")[:2])
    make_environment(["--no-project", f"--python=cpython@{minor}", home / "environment"], home, failure)
    with Installer(files, home, home / "environment", builds) as installer:
        installer.install(["--no-deps", "-r", "pins.txt", _stand_in(recipe, home, project)], failure)


def _stand_in(recipe: Recipe, home: Path, project: Path) -> Path:
    """A wheel with the project's name, version, entry points and paths. Installing it runs no code of the project's."""
    name, version = recipe.installed or ("project-paths", "0")
    stem = "-".join(re.sub(r"[^\w.+!]+", "_", part) for part in (name, version))
    files = {
        f"{stem}.pth": "".join(f"{os.path.normpath(project / path)}\n" for path in recipe.paths),
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{stem}.dist-info/entry_points.txt": recipe.entry_points,
        f"{stem}.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(wheel := home / f"{stem}-py3-none-any.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return wheel
