"""Shows the user's temporary files in the sandbox's private folders: as links, and as copies once a test writes."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat
from pathlib import Path

from ..config import HIDDEN, Config, within

OF_OTHER_RUNS = re.compile(r"pytest-of-.*|pforge-.*|tmp\w{8}")
MOST_FILES, MOST_BYTES = 2000, 50_000_000


def show_hidden(supervised: bool) -> None:
    """Bubblewrap has covered /tmp and /run. Only the supervisor can keep the tests from the sockets in them."""
    _link_entries(f"{HIDDEN}/tmp", "/tmp", sockets=supervised)
    if supervised:
        _link_entries(f"{HIDDEN}/run", "/run", sockets=True)


def fill(config: Config, folder: str) -> None:
    """Link the entries of the user's TMPDIR into `folder`, which the tests get in its place."""
    _link_entries(config.users_temporary, folder, sockets=False, leaving=OF_OTHER_RUNS)


def make_private(config: Config, path: str) -> bool:
    """If the path leads through one of these links, put a copy in the link's place. False if that cannot be done."""
    whole = Path(os.path.abspath(path))
    for link in filter(Path.is_symlink, (*reversed(whole.parents), whole)):
        source = link.readlink()
        is_ours = within(os.path.realpath(link.parent), config.temporary)
        if is_ours and str(source.parent) in (config.users_temporary, f"{HIDDEN}/tmp") and _is_small(source):
            link.unlink()
            with contextlib.suppress(OSError):  # what the user cannot read is left out
                if source.is_dir():
                    shutil.copytree(source, link, symlinks=True)
                else:
                    shutil.copy2(source, link)
            return within(os.path.realpath(path), config.temporary)
    return False


def _link_entries(source: str, folder: str, *, sockets: bool, leaving: re.Pattern[str] | None = None) -> None:
    for name in os.listdir(source) if os.access(source, os.R_OK) else []:
        with contextlib.suppress(OSError):  # the entry has just been removed, or is mounted there already
            is_left = leaving and leaving.fullmatch(name)
            if not is_left and (sockets or not stat.S_ISSOCK(os.stat(f"{source}/{name}").st_mode)):
                os.symlink(f"{source}/{name}", f"{folder}/{name}")


def _is_small(source: Path) -> bool:
    if not source.is_dir():
        return source.is_file() and source.stat().st_size <= MOST_BYTES
    size = 0
    for count, file in enumerate(source.rglob("*")):
        size += file.lstat().st_size
        if count > MOST_FILES or size > MOST_BYTES:
            return False
    return True
