"""A command's output may land in the project, as in `pforge fix > log`. It is no part of what is proven or watched."""

import contextlib
import fcntl
import os
from pathlib import Path

from pforge.messaging.records import Request
from pforge.sandbox.tree import Tree
from pforge.storage.store import Store


def outputs_in(root: Path) -> set[Path]:
    """The files there, but for Python's, that this process has open only for writing. Only Linux tells."""
    files = set()
    for link in Path("/proc/self/fd").glob("*"):
        with contextlib.suppress(OSError):  # it has just been closed
            if fcntl.fcntl(int(link.name), fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY:
                files.add(link.readlink())
    return {file for file in files if file.is_relative_to(root) and file.suffix != ".py"}


def without_outputs(request: Request, store: Store) -> Request:
    root = Path(request.project)
    if not (paths := [str(file.relative_to(root)) for file in outputs_in(root)]):
        return request
    return request.model_copy(update={"tree": Tree.load(store, request.tree).taking(Tree({}, []), paths).save(store)})
