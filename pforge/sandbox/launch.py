"""Lays out an engine's place, and works out the command and the environment that confine it there."""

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
from typing import NamedTuple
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
COVERED = (("tmp",), ("run",))  # by bubblewrap
SEARCH_HASH_SEED = "0"
# They would make a test run keep no bytecode, look for stale bytecode elsewhere, or stop to ask.
UNHELPFUL = {"PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTHONINSPECT", "PYTHONHOME", "PYTEST_CURRENT_TEST"}
UNDER_LANDLOCK = """
import json, os, runpy, sys
runpy.run_path(sys.argv[1])["load"]("confine.landlock").restrict_writes(*json.loads(sys.argv[2]))
try:
    os.execv(sys.argv[3], sys.argv[3:])
except OSError as error:
    sys.exit(f"{sys.argv[3]} cannot be run ({error.strerror})")
"""
HIDDEN = "/dev/.hidden"  # as in the engine's `place`


class Confinement(NamedTuple):
    """Engines with equal confinements can stand in for each other. No engine serves two jobs."""

    job: str
    placement: Placement
    name: str
    linked: tuple[str, ...]
    pytest_args: tuple[str, ...]
    settings: Settings
    aside: Path | None = None  # holds the blobs of ignored files, if they are not with the others


class Launch(NamedTuple):
    command: list[str]
    variables: dict[str, str]
    folder: Path


def withheld(settings: Settings) -> list[str]:
    """The user's variables that the tests do not get, and could through `pass-env`."""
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
    origin, settings = Path(confinement.placement.folder), confinement.settings
    mounted = confinement.placement.sandbox == "bubblewrap"
    top = git.top_of(origin) or origin
    copy, temporary = scratch / "copy" / top.name / origin.relative_to(top), scratch / "tmp"
    copy.mkdir(parents=True)
    temporary.mkdir()
    # Python drops a folder from its path if it is missing at the start, and the engine fills the copy only later.
    entries = json.loads((objects / tree).read_bytes())["entries"]
    for path, entry in entries.items():
        if entry["kind"] == "folder":
            (copy / path).mkdir(parents=True, exist_ok=True)
    allowed = [str((origin / Path(path).expanduser()).resolve()) for path in settings.writable]
    engine = ENGINE
    if ENGINE.is_relative_to(origin) and not any(ENGINE.is_relative_to(origin / path) for path in confinement.linked):
        engine = shutil.copytree(ENGINE, scratch / "engine")  # pForge is the project, and no patch may reach its judge
    command = [confinement.placement.python, str(engine / "boot.py"), "serve"]
    if mounted:
        command = [*_mounts(confinement, engine, copy, temporary, objects, top, allowed), *command]
    else:
        _link_surroundings(origin, copy, top, confinement.linked)
    root, writable = (origin, "/tmp") if mounted else (copy, str(temporary))
    private = f"{writable}/own"  # a folder of /tmp that is mounted read-only may have a name that the tests want
    (temporary / "own").mkdir()
    if confinement.placement.sandbox == "landlock" and (
        confinement.placement.provided or confinement.placement.rebuilt
    ):
        # Python runs what builds have left in `.pth` files before the engine can confine itself.
        command = under_landlock(command, [scratch, *DEVICES, *allowed])
    users_temporary = Path(tempfile.gettempdir()).resolve()
    place = {
        "level": confinement.placement.sandbox,
        "landlock": landlock_version() if confinement.placement.sandbox == "landlock" else 0,
        "root": str(root),
        "origin": str(origin),
        "name": confinement.name,
        "linked": confinement.linked,
        "objects": "/dev/.objects" if mounted else str(objects),
        "aside": "/dev/.aside" if mounted else str(confinement.aside or objects),
        "tree": tree,
        "bytecode": f"{private}/.bytecode",
        "refusals": f"{writable}/.refusals",
        "temporary": writable,
        "users_temporary": HIDDEN * (mounted and users_temporary.parts[1:2] in COVERED) + str(users_temporary),
        "terminal": _terminal_size(),
        "unreadable": _unreadable(),
        "writable": [str(root), writable, *DEVICES, *allowed],
        "services": settings.services,
        "closed_ports": listening_ports(),
        "withheld": withheld(settings),
        "memory_mb": settings.memory_limit,
        "pytest_args": confinement.pytest_args,
        "documents": documents((one for one in entries if not entries[one]["ignored"]), settings) * settings.mend_docs,
    }
    (scratch / "place").write_text(json.dumps(place))
    dropped = UNHELPFUL.union(withheld(settings))
    variables = {name: value for name, value in without_own_variables().items() if name not in dropped}
    variables.setdefault("PYTHONHASHSEED", SEARCH_HASH_SEED)
    search_path = os.pathsep.join([os.path.dirname(confinement.placement.python), os.environ.get("PATH", os.defpath)])
    described = "/dev/.place" if mounted else str(scratch / "place")
    variables.update(PFORGE_ENGINE_CONFIG=described, TMPDIR=private, PWD=str(root), PATH=search_path)
    return Launch(command, variables, copy)


def _mounts(
    confinement: Confinement, engine: Path, copy: Path, temporary: Path, objects: Path, top: Path, allowed: list[str]
) -> list[str]:
    """The copy goes over the project's path.

    The tests get a /tmp and a /run of their own, into which the engine links what it can safely show of the user's.
    """
    origin, services = confinement.placement.folder, confinement.settings.services
    command = [*bubblewrap_command(), "--bind", str(temporary), "/tmp"]
    for folder in ("/tmp", "/run"):
        command += ["--ro-bind-try", folder, HIDDEN + folder]
    for folder in _unreadable():
        command += ["--tmpfs", HIDDEN * (Path(folder).parts[1:2] in COVERED) + folder]
    if not services:
        command += ["--unshare-net", "--tmpfs", "/run"]
    needed = [
        confinement.placement.python,
        str(engine),
        str(top),
        bundled_ruff(),
        *os.environ.get("PYTHONPATH", "").split(os.pathsep),
        *services,
    ]
    for listing in Path(confinement.placement.python).parent.parent.glob("lib/*/site-packages/*.pth"):
        needed += map(os.fsdecode, listing.read_bytes().splitlines())
    paths = (Path(form) for path in needed if os.path.isabs(path) for form in (path, os.path.realpath(path)))
    for hidden in sorted({Path(*path.parts[:3]) for path in paths if path.parts[1:2] in COVERED and path.parts[2:]}):
        command += ["--ro-bind-try", str(hidden), str(hidden)]
    for path in allowed:
        command += ["--bind-try", path, path]
    command += ["--ro-bind", str(objects), "/dev/.objects", "--ro-bind", str(temporary.parent / "place"), "/dev/.place"]
    command += ["--ro-bind", str(confinement.aside or objects), "/dev/.aside"]
    command += ["--bind", str(copy), origin]
    for path in confinement.linked:
        command += ["--ro-bind-try", f"{origin}/{path}", f"{origin}/{path}"]
    return [*command, "--chdir", origin]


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
