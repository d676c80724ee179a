"""Finds the files that output is redirected to, as in `pforge fix > log`, to keep them out of proofs and watches."""

import contextlib
import stat
from pathlib import Path

from pforge.records.request import Request
from pforge.snapshots.tree import Tree
from pforge.storage.store import Store


def outputs_in(root: Path, processes: str = "self") -> set[Path]:
    """The non-Python files under `root` that are open for writing only. `processes` is a glob in Linux's /proc."""
    files = set()
    for process in Path("/proc").glob(processes):
        with contextlib.suppress(OSError):  # the process has ended, or is another user's
            for link in (process / "fd").iterdir():
                with contextlib.suppress(OSError):  # the file has just been closed
                    if link.lstat().st_mode & (stat.S_IRUSR | stat.S_IWUSR) == stat.S_IWUSR:
                        files.add(link.readlink())
    return {file for file in files if file.is_relative_to(root) and file.suffix != ".py"}


def without_outputs(request: Request, store: Store) -> Request:
    root = Path(request.project)
    if not (paths := [str(file.relative_to(root)) for file in outputs_in(root)]):
        return request
    return request.model_copy(update={"tree": Tree.load(store, request.tree).taking(Tree({}, []), paths).save(store)})
