"""Detects changes to a project while a job runs. A proof holds only for the files that the job saw."""

from collections.abc import Collection, Sequence

from pforge.api.outputs import outputs_in
from pforge.api.project import Project
from pforge.records.request import Request
from pforge.snapshots.snapshot import take_snapshot
from pforge.snapshots.tree import Tree, matches
from pforge.storage.store import digest_of

SHOWN_FILES = 3
# What editors and tools write by themselves, and no test reads.
TOOL_FILES = (
    "*.sw?", "*~", "*.#*", "*#", "*.DS_Store", ".coverage", ".coverage.*", ".idea", ".vscode", ".claude", ".hypothesis",
)  # fmt: skip


class Inputs:
    """The state of a project's files. Create it when the job begins."""

    def __init__(self, project: Project, request: Request) -> None:
        self._project, self._tree = project, Tree.load(project.store, request.tree)
        self._uncopied = self._stamps()

    def changed(self, besides: Collection[str]) -> list[str]:
        """The files, ignored ones too, and the environments that differ now. Logs do not count."""
        root = self._project.root
        now = take_snapshot(root, _Digests(), self._project.cache)
        entries = {path: now.entries.get(path) or self._tree.entries[path] for path in self._tree.differences(now)}
        paths = [
            path
            for path, entry in entries.items()
            if entry.kind != "folder"
            and not matches(path, TOOL_FILES)
            and not (entry.ignored and path.endswith(".log"))
        ]
        paths += [path for path, stamp in self._stamps().items() if stamp != self._uncopied[path]]
        paths = [path for path in paths if path not in besides]
        logs = outputs_in(root, "[0-9]*") if paths else set()
        return [path for path in paths if root / path not in logs]

    def _stamps(self) -> dict[str, object]:
        """For each path that is too bulky to snapshot: a file's modification time, or an environment's packages."""
        stamps: dict[str, object] = {}
        for path in self._tree.linked:
            file = self._project.root / path
            packages = sorted(file.glob("lib/*/site-packages/*-info"))
            stamps[path] = file.stat().st_mtime_ns if file.is_file() else packages
        return stamps


class _Digests:
    """Stands in for a blob store when a snapshot is only compared: it hashes, and stores nothing."""

    def put(self, data: bytes) -> str:
        return digest_of(data)


def named(paths: Sequence[str]) -> str:
    return ", ".join(paths[:SHOWN_FILES]) + (" and more" if len(paths) > SHOWN_FILES else "")
