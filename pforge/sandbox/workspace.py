"""An agent's only access to a project's files and tests. Every method checks a capability."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, cast

from pforge.errors import PForgeError
from pforge.messaging.capabilities import Capability
from pforge.records.environment import Placement
from pforge.records.patches import Edit
from pforge.records.request import Request
from pforge.records.runs import Share
from pforge.sandbox.client import Engine
from pforge.sandbox.launch import Confinement
from pforge.sandbox.masking import SecretMask
from pforge.sandbox.pool import EnginePool, engines_for
from pforge.snapshots.tree import Tree
from pforge.storage.store import Store


class Helpers(Protocol):
    """The other workers of a fleet, which can run shares of a suite."""

    def idle(self) -> int:
        """How many of their processes have nothing to do."""

    def offer(self, job: str, share: Share, conditions: str) -> str:
        """Returns the ticket with which to collect the share's reply."""

    def collect(self, ticket: str, work: Callable[[], str]) -> str:
        """A helper's reply, or else that of `work`."""


@dataclass(frozen=True)
class Workspace:
    store: Store
    pool: EnginePool
    request: Request
    require: Callable[[Capability], None]
    job: str = ""
    placement: Placement | None = None  # needed only to run tests
    helpers: Helpers | None = None

    def tree(self, digest: str) -> Tree:
        self.require("fs.read")
        return Tree.load(self.store, digest)

    def read(self, tree: Tree, path: str) -> bytes:
        self.require("fs.read")
        return tree.read(self.store, path)

    def edited(self, digest: str, edits: Sequence[Edit]) -> str:
        """A new snapshot. No agent can write to the user's tree."""
        self.require("fs.write")
        tree = self.tree(digest)
        for edit in edits:
            tree = tree.edited(self.store, edit)
        return tree.save(self.store)

    @contextlib.contextmanager
    def engine(self, tree: str, *blobs: str, collecting: float = 0.0) -> Iterator[Engine]:
        """An engine that can read the tree and the other blobs named, and whose answers hold no secret."""
        confinement, objects = self._confinement_and_objects(tree, *blobs)
        with self.pool.lease(confinement, objects, tree, collecting) as engine:
            store = cast(Hashable, self.store)  # every store is, though the protocol does not say so
            engine.mask = _secret_mask(store, self.job, self.request.tree, confinement.placement.folder)
            yield engine

    @property
    def has_a_core_to_spare(self) -> bool:
        return self.pool.spares and min(self.pool.size, engines_for(self.request.settings)) > 1

    def warm_spares(self, tree: str) -> None:
        self.pool.warm_spares(*self._confinement_and_objects(tree), tree)

    def _confinement_and_objects(self, digest: str, *blobs: str) -> tuple[Confinement, Path]:
        self.require("exec.test")
        assert self.placement
        request, tree = self.request, Tree.load(self.store, digest)
        linked, arguments, aside = tuple(tree.linked), tuple(request.pytest_args), self.store.aside()
        variables = tuple(request.conditions.environment.items()) if request.conditions else ()
        confinement = Confinement(
            self.job, self.placement, request.name, linked, arguments, request.settings, aside, variables
        )
        kept_back = request.kept_back
        if base := request.submission and request.submission.base:
            blobs += (base, *Tree.load(self.store, base).blobs(kept_back))
        return confinement, self.store.folder([digest, *tree.blobs(kept_back), *request.earlier_blobs(), *blobs])


@functools.lru_cache(maxsize=4)
def _secret_mask(store: Store, _job: str, tree: str, folder: str) -> SecretMask:
    """The job's id is in the cache's key, so that each job has its own mask."""

    def find(digest: str) -> bytes | None:
        with contextlib.suppress(PForgeError):  # an ignored file may have stayed on another machine
            return store.get(digest)
        return None

    return SecretMask(Tree.load(store, tree), Path(folder), find, store.aside())
