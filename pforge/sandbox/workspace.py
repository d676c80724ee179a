"""The sandbox's root: the only way by which an agent reaches files and tests. Every step checks a capability."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pforge.errors import PForgeError
from pforge.messaging.capabilities import Capability
from pforge.records.environment import Placement
from pforge.records.patches import Edit
from pforge.records.request import Request
from pforge.sandbox.client import Engine
from pforge.sandbox.launch import Confinement
from pforge.sandbox.masking import SecretMask
from pforge.sandbox.pool import EnginePool
from pforge.snapshots.tree import Tree
from pforge.storage.store import Store


@dataclass(frozen=True)
class Workspace:
    store: Store
    pool: EnginePool
    request: Request
    require: Callable[[Capability], None]
    job: str = ""
    placement: Placement | None = None  # for those who run tests

    def tree(self, digest: str) -> Tree:
        self.require("fs.read")
        return Tree.load(self.store, digest)

    def read(self, tree: Tree, path: str) -> bytes:
        self.require("fs.read")
        return self.store.get(tree.entries[path].content)

    def edited(self, digest: str, edits: Sequence[Edit]) -> str:
        """A new snapshot. No agent can write to the user's tree."""
        self.require("fs.write")
        tree = self.tree(digest)
        for edit in edits:
            tree = tree.edited(self.store, edit)
        return tree.save(self.store)

    @contextlib.contextmanager
    def engine(self, tree: str, *blobs: str) -> Iterator[Engine]:
        """An engine that can read the tree and the other blobs named, and whose answers hold no secret."""
        confinement, objects = self._place(tree, *blobs)
        with self.pool.lease(confinement, objects, tree) as engine:
            engine.veil = _veil_of(_Job(self.store, self.job, self.request.tree, confinement.placement.folder))
            yield engine

    def warm_spares(self, tree: str) -> None:
        self.pool.warm_spares(*self._place(tree), tree)

    def _place(self, digest: str, *blobs: str) -> tuple[Confinement, Path]:
        self.require("exec.test")
        assert self.placement
        request, tree = self.request, Tree.load(self.store, digest)
        confinement = Confinement(
            self.job, self.placement, request.name, tuple(tree.linked), tuple(request.pytest_args), request.settings
        )._replace(aside=self.store.aside())
        kept_back = request.kept_back
        if base := request.submission and request.submission.base:
            blobs += (base, *Tree.load(self.store, base).blobs(kept_back))
        return confinement, self.store.folder([digest, *tree.blobs(kept_back), *request.earlier_blobs(), *blobs])


@dataclass(frozen=True)
class _Job:
    store: Store
    id: str
    tree: str
    folder: str  # the project's, on this machine


@functools.lru_cache(maxsize=4)
def _veil_of(job: _Job) -> SecretMask:
    def find(digest: str) -> bytes | None:
        with contextlib.suppress(PForgeError):  # an ignored file may have stayed on another machine
            return job.store.get(digest)
        return None

    return SecretMask(Tree.load(job.store, job.tree), Path(job.folder), find, job.store.aside())
