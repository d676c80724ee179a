"""An engine's configuration. The host writes it to a file, which an environment variable names to every process."""

from __future__ import annotations

import functools
import json
import os
from typing import NamedTuple

VARIABLE = "PFORGE_ENGINE_CONFIG"
HIDDEN = "/dev/.hidden"  # where bubblewrap shows the user's own /tmp and /run, read-only


class Config(NamedTuple):
    level: str
    landlock: int  # the version of Landlock that confines the engine, or 0
    root: str  # where this engine sees its copy of the project
    origin: str  # where the project really is
    name: str  # the project's distribution name, if it declares one
    linked: list[str]  # folders that are shared read-only instead of copied
    objects: str  # the folder of blobs
    aside: str  # the folder of the ignored files' blobs
    tree: str  # the digest of the first tree to check out
    bytecode: str  # a folder for what cannot go into `__pycache__`
    refusals: str  # the file in which the sandbox's refusals are logged
    temporary: str  # the private folder that holds TMPDIR
    users_temporary: str  # where the user's own TMPDIR can be read
    terminal: list[int]  # the columns and rows of the user's terminal, if there is one
    writable: list[str]
    unreadable: list[str]  # folders that hold pForge's own passwords
    services: list[str]
    closed_ports: list[int]  # the ports on which this machine's services listen
    withheld: list[str]  # names of the environment variables that the tests do not get
    memory_mb: int
    pytest_args: list[str]
    documents: list[str]  # the documents whose examples count as tests


@functools.cache
def current() -> Config:
    with open(os.environ[VARIABLE], "rb") as file:
        return Config(**json.load(file))


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


@functools.cache
def project_path(filename: str) -> str | None:
    """A file's path inside the project, or None for any other file."""
    if filename.startswith("<"):
        return None
    config = current()
    real = os.path.realpath(os.path.join(config.root, filename))
    if not within(real, config.root):
        return None
    relative = os.path.relpath(real, config.root)
    return None if any(within(relative, folder) for folder in config.linked) else relative
