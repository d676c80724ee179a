"""Finds out whether a project is still as a job saw it. A proof holds for that state alone."""

from collections.abc import Collection, Sequence

from pforge.api.outputs import outputs_in
from pforge.api.project import Project
from pforge.records.request import Request
from pforge.snapshots.snapshot import take_snapshot
from pforge.snapshots.tree import Tree, matches
from pforge.storage.store import digest_of

SHOWN_FILES = 3
# What editors and tools write by themselves, and no test reads.
DROPPINGS = (
    "*.sw?", "*~", "*.#*", "*#", "*.DS_Store", ".coverage", ".coverage.*", ".idea", ".vscode", ".claude", ".hypothesis",
)  # fmt: skip


class Inputs:
    """Make one as the job begins."""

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
            if entry.kind != "folder" and not matches(path, DROPPINGS) and not (entry.ignored and path.endswith(".log"))
        ]
        paths += [path for path, stamp in self._stamps().items() if stamp != self._uncopied[path]]
        paths = [path for path in paths if path not in besides]
        logs = outputs_in(root, "[0-9]*") if paths else set()
        return [path for path in paths if root / path not in logs]

    def _stamps(self) -> dict[str, object]:
        """Of what is too bulky for a tree: a file's time, and the packages in an environment."""
        stamps: dict[str, object] = {}
        for path in self._tree.linked:
            place = self._project.root / path
            packages = sorted(place.glob("lib/*/site-packages/*-info"))
            stamps[path] = place.stat().st_mtime_ns if place.is_file() else packages
        return stamps


class _Digests:
    def put(self, data: bytes) -> str:
        return digest_of(data)


def named(paths: Sequence[str]) -> str:
    return ", ".join(paths[:SHOWN_FILES]) + " and more" * (len(paths) > SHOWN_FILES)
