"""Lays out an engine's scratch folder, and builds the config, command and environment that confine the engine."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pforge.passwords import password_folder
from pforge.records.environment import Placement
from pforge.records.redaction import is_secret
from pforge.sandbox.levels import bubblewrap_command, landlock_version
from pforge.sandbox.ports import listening_ports
from pforge.settings import Settings
from pforge.snapshots import git
from pforge.snapshots.documents import documents

ENGINE = Path(__file__).resolve().parent.parent / "engine"
DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"]
COVERED = (("tmp",), ("run",))  # the top-level folders that bubblewrap replaces
SEARCH_HASH_SEED = "0"
TMPDIR_NAME = "own"  # TMPDIR is a subfolder, since a read-only mount in /tmp may have a name that the tests want
# These variables would make a test run keep no bytecode, read stale bytecode, or wait for input.
UNHELPFUL = {"PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTHONINSPECT", "PYTHONHOME", "PYTEST_CURRENT_TEST"}
UNDER_LANDLOCK = """
import json, os, runpy, sys
runpy.run_path(sys.argv[1])["load"]("confine.landlock").restrict_writes(*json.loads(sys.argv[2]))
try:
    os.execv(sys.argv[3], sys.argv[3:])
except OSError as error:
    sys.exit(f"{sys.argv[3]} cannot be run ({error.strerror})")
"""
# Where an engine under bubblewrap finds the user's /tmp and /run (as in `engine/config.py`), its config and the blobs.
HIDDEN, CONFIG, OBJECTS, ASIDE = "/dev/.hidden", "/dev/.config", "/dev/.objects", "/dev/.aside"


class Confinement(NamedTuple):
    """All that an engine is started with. Engines with equal confinements are interchangeable."""

    job: str
    placement: Placement
    name: str
    linked: tuple[str, ...]
    pytest_args: tuple[str, ...]
    settings: Settings
    aside: Path | None = None  # holds the blobs of ignored files, if they are not with the others
    variables: tuple[tuple[str, str], ...] = ()  # of the job's conditions


class Launch(NamedTuple):
    command: list[str]
    variables: dict[str, str]
    folder: Path


class Layout(NamedTuple):
    """The paths, as the host sees them, of what one engine uses."""

    origin: Path  # the user's project
    top: Path  # the root of its repository
    copy: Path
    temporary: Path
    objects: Path
    engine: Path  # the engine's source
    config: Path
    allowed: list[str]  # the folders of the `writable` setting


def withheld(settings: Settings) -> list[str]:
    """The names of the user's secret variables that `pass-env` does not give to the tests."""
    secret = (name for name, value in without_own_variables().items() if is_secret(name, value))
    return sorted(name for name in secret if name not in settings.pass_env)


def without_own_variables() -> dict[str, str]:
    """This process's environment, less whatever names pForge's broker or holds its keys."""
    broker = urlsplit(os.environ.get("PFORGE_BROKER_URL", "")).netloc.rpartition("@")[2]
    own = ("PFORGE_", "FLOWER_") if broker else ("PFORGE_",)
    address = re.compile(rf"(^|[/@]){re.escape(broker)}($|[/?])")
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(own) and not (broker and address.search(value))
    }


def bundled_ruff() -> str:
    from ruff import find_ruff_bin

    return str(find_ruff_bin())


def under_landlock(command: list[str], writable: Sequence[str | Path], hidden: Sequence[Path] = ()) -> list[str]:
    """The command, with its writes restricted from its very start."""
    paths = json.dumps([writable, hidden], default=str)
    return [sys.executable, "-I", "-S", "-c", UNDER_LANDLOCK, str(ENGINE / "boot.py"), paths, *command]


def precompile(placement: Placement, version: str) -> None:
    """A confined engine cannot keep its own bytecode, so without this each would compile all its source again."""
    sample = ENGINE / f"server/__pycache__/server.cpython-{''.join(version.split('.')[:2])}.pyc"
    if not sample.exists() and os.access(ENGINE, os.W_OK) and not ENGINE.is_relative_to(placement.folder):
        subprocess.run([placement.python, "-I", "-S", "-m", "compileall", "-qq", ENGINE], capture_output=True)


def prepare(confinement: Confinement, scratch: Path, objects: Path, tree: str) -> Launch:
    """Fill `scratch` for a new engine, and say how to start it."""
    placement, entries = confinement.placement, json.loads((objects / tree).read_bytes())["entries"]
    layout = _lay_out(confinement, scratch, objects, entries)
    command = [placement.python, str(layout.engine / "boot.py"), "serve"]
    if placement.sandbox == "bubblewrap":
        command = [*_bubblewrap(confinement, layout), *command]
    else:
        _link_surroundings(layout.origin, layout.copy, layout.top, confinement.linked)
    if placement.sandbox == "landlock" and (placement.provided or placement.rebuilt):
        # Python runs what builds have left in `.pth` files before the engine can confine itself.
        command = under_landlock(command, [scratch, *DEVICES, *layout.allowed])
    config = _config(confinement, layout, tree, [path for path, entry in entries.items() if not entry["ignored"]])
    layout.config.write_text(json.dumps(config))
    return Launch(command, _variables(confinement, layout, config), layout.copy)


def _lay_out(confinement: Confinement, scratch: Path, objects: Path, entries: dict[str, Any]) -> Layout:
    origin = Path(confinement.placement.folder)
    top = git.top_of(origin) or origin
    copy, temporary = scratch / "copy" / top.name / origin.relative_to(top), scratch / "tmp"
    copy.mkdir(parents=True)
    (temporary / TMPDIR_NAME).mkdir(parents=True)
    # Python drops a folder from its path if it is missing at the start, and the engine fills the copy only later.
    for path, entry in entries.items():
        if entry["kind"] == "folder":
            (copy / path).mkdir(parents=True, exist_ok=True)
    allowed = [str((origin / Path(path).expanduser()).resolve()) for path in confinement.settings.writable]
    engine = ENGINE
    if ENGINE.is_relative_to(origin) and not any(ENGINE.is_relative_to(origin / path) for path in confinement.linked):
        engine = shutil.copytree(ENGINE, scratch / "engine")  # pForge is the project, and no patch may reach its judge
    return Layout(origin, top, copy, temporary, objects, engine, scratch / "config.json", allowed)


def _config(confinement: Confinement, layout: Layout, tree: str, files: list[str]) -> dict[str, Any]:
    """The fields of the engine's `Config`, with each path as the engine sees it."""
    level, settings = confinement.placement.sandbox, confinement.settings
    mounted = level == "bubblewrap"
    root, temporary = (str(layout.origin), "/tmp") if mounted else (str(layout.copy), str(layout.temporary))
    users_temporary = str(Path(tempfile.gettempdir()).resolve())
    return {
        "level": level,
        "landlock": landlock_version() if level == "landlock" else 0,
        "root": root,
        "origin": str(layout.origin),
        "name": confinement.name,
        "linked": confinement.linked,
        "objects": OBJECTS if mounted else str(layout.objects),
        "aside": ASIDE if mounted else str(confinement.aside or layout.objects),
        "tree": tree,
        "bytecode": f"{temporary}/{TMPDIR_NAME}/.bytecode",
        "refusals": f"{temporary}/.refusals",
        "temporary": temporary,
        "users_temporary": _inside_bubblewrap(users_temporary) if mounted else users_temporary,
        "terminal": _terminal_size(),
        "unreadable": _unreadable(),
        "writable": [root, temporary, *DEVICES, *layout.allowed],
        "services": settings.services,
        "closed_ports": listening_ports(),
        "withheld": withheld(settings),
        "memory_mb": settings.memory_limit,
        "pytest_args": confinement.pytest_args,
        "documents": documents(files, settings) if settings.mend_docs else [],
    }


def _variables(confinement: Confinement, layout: Layout, config: dict[str, Any]) -> dict[str, str]:
    placement, dropped = confinement.placement, UNHELPFUL.union(config["withheld"])
    variables = {name: value for name, value in without_own_variables().items() if name not in dropped}
    variables = {"PYTHONHASHSEED": SEARCH_HASH_SEED, **variables, **dict(confinement.variables)}
    return variables | {
        "PFORGE_ENGINE_CONFIG": CONFIG if placement.sandbox == "bubblewrap" else str(layout.config),
        "TMPDIR": f"{config['temporary']}/{TMPDIR_NAME}",
        "PWD": config["root"],
        "PATH": os.pathsep.join([os.path.dirname(placement.python), os.environ.get("PATH", os.defpath)]),
    }


def _bubblewrap(confinement: Confinement, layout: Layout) -> list[str]:
    """The bubblewrap command, which mounts the copy over the project's path.

    The tests get a /tmp and a /run of their own, into which the engine links what it can safely show of the user's.
    """
    origin = confinement.placement.folder
    command = [*bubblewrap_command(), "--bind", str(layout.temporary), "/tmp"]
    for folder in ("/tmp", "/run"):
        command += ["--ro-bind-try", folder, HIDDEN + folder]
    for folder in _unreadable():
        command += ["--tmpfs", _inside_bubblewrap(folder)]
    if not confinement.settings.services:
        command += ["--unshare-net", "--tmpfs", "/run"]
    for needed in _needed_in_covered_folders(confinement, layout):
        command += ["--ro-bind-try", str(needed), str(needed)]
    for path in layout.allowed:
        command += ["--bind-try", path, path]
    command += ["--ro-bind", str(layout.objects), OBJECTS, "--ro-bind", str(layout.config), CONFIG]
    command += ["--ro-bind", str(confinement.aside or layout.objects), ASIDE, "--bind", str(layout.copy), origin]
    for path in confinement.linked:
        command += ["--ro-bind-try", f"{origin}/{path}", f"{origin}/{path}"]
    return [*command, "--chdir", origin]


def _needed_in_covered_folders(confinement: Confinement, layout: Layout) -> list[Path]:
    """The entries of the user's /tmp and /run that hold the interpreter, the code or a service's socket."""
    python = confinement.placement.python
    needed = [python, str(layout.engine), str(layout.top), bundled_ruff(), *confinement.settings.services]
    needed += os.environ.get("PYTHONPATH", "").split(os.pathsep)
    for listing in Path(python).parent.parent.glob("lib/*/site-packages/*.pth"):
        needed += map(os.fsdecode, listing.read_bytes().splitlines())
    paths = (Path(form) for path in needed if os.path.isabs(path) for form in (path, os.path.realpath(path)))
    return sorted({Path(*path.parts[:3]) for path in paths if path.parts[1:2] in COVERED and path.parts[2:]})


def _inside_bubblewrap(path: str) -> str:
    return HIDDEN + path if Path(path).parts[1:2] in COVERED else path


def _link_surroundings(origin: Path, copy: Path, top: Path, linked: tuple[str, ...]) -> None:
    """Give the copy the bulky folders of the project, and its neighbours in the repository."""
    for path in linked:
        if (origin / path).exists():
            (copy / path).symlink_to(origin / path)
    while origin != top:
        for neighbour in origin.parent.iterdir():
            if neighbour != origin:
                (copy.parent / neighbour.name).symlink_to(neighbour)
        origin, copy = origin.parent, copy.parent


def _unreadable() -> list[str]:
    return [str(password_folder().resolve())] if password_folder().is_dir() else []


def _terminal_size() -> list[int]:
    with contextlib.suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return list(os.get_terminal_size(terminal.fileno()))
    return []
