"""The sandbox's root: the only way by which an agent reaches files and tests. Every step checks a capability."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from pforge.messaging.capabilities import Capability
from pforge.messaging.records import Edit, Request, Site
from pforge.sandbox.engine import Engine
from pforge.sandbox.launch import Confinement
from pforge.sandbox.pool import EnginePool
from pforge.sandbox.tree import Tree
from pforge.storage.store import Store


@dataclass(frozen=True)
class Workspace:
    store: Store
    pool: EnginePool
    request: Request
    require: Callable[[Capability], None]
    job: str = ""
    site: Site | None = None  # for those who run tests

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

    def engine(self, tree: str, *blobs: str) -> AbstractContextManager[Engine]:
        """An engine that can read the tree and the other blobs named."""
        return self.pool.lease(*self._place(tree, *blobs), tree)

    def warm_spares(self, tree: str) -> None:
        self.pool.warm_spares(*self._place(tree), tree)

    def _place(self, digest: str, *blobs: str) -> tuple[Confinement, Path]:
        self.require("exec.test")
        assert self.site
        request, tree = self.request, Tree.load(self.store, digest)
        confinement = Confinement(
            self.job, self.site, request.name, tuple(tree.linked), tuple(request.pytest_args), request.settings
        )._replace(aside=self.store.aside())
        kept_back = request.kept_back
        if base := request.submission and request.submission.base:
            blobs += (base, *Tree.load(self.store, base).blobs(kept_back))
        return confinement, self.store.folder([digest, *tree.blobs(kept_back), *request.earlier_blobs(), *blobs])
