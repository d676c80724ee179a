"""Places a job on this worker: in the project's own folder and environment if they are here, else in rebuilt ones."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from pforge.errors import PForgeError
from pforge.fleet.calls import PFORGE_ROOT
from pforge.fleet.connection import FleetConnection
from pforge.fleet.roots import is_allowed
from pforge.fleet.settings import FleetSettings
from pforge.records.environment import Placement, Shipment
from pforge.records.request import Request
from pforge.recovery.declared_dependencies import Files
from pforge.recovery.inventory import stamp_of
from pforge.recovery.rebuild import Environments
from pforge.sandbox.builds import Builds
from pforge.sandbox.levels import choose_level
from pforge.sandbox.pool import takes_turns
from pforge.settings import load_settings
from pforge.snapshots.tree import Tree
from pforge.storage.blobs import BlobFolder


class Placer:
    def __init__(self, connection: FleetConnection) -> None:
        self._connection = connection
        self._environments = Environments(connection.settings.worker_cache / "environments")
        self._level = load_settings(Path(), {}, isolated=True).sandbox

    @contextlib.contextmanager
    def host(self, request: Request) -> Iterator[Placement]:
        """Yield the placement. If the project's tests share a service, hold a fleet-wide lock meanwhile."""
        placement, leases = self.prepare(request), self._connection.leases
        with leases.turn(request.project) if takes_turns(request.settings) else contextlib.nullcontext():
            yield placement

    def prepare(self, request: Request) -> Placement:
        if not (shipment := request.shipment):
            remedy = "Send it with `pforge fix --broker`."
            raise PForgeError("The job's request says nothing of its environment.", remedy)
        sandbox = choose_level(self._level or request.settings.sandbox)
        if shipment.original and self._is_here(request.project, shipment):
            self._cache_ignored_files(request, shipment)
            return Placement(folder=request.project, python=shipment.original.python, sandbox=sandbox)
        builds = Builds.of(request)._replace(sandbox=sandbox)
        python, folder = self._environments.provide(shipment.recipe, self._files(request, shipment), builds)
        return Placement(folder=str(folder), python=str(python), sandbox=sandbox, rebuilt=True)

    def _files(self, request: Request, shipment: Shipment) -> Files:
        store = self._connection.store
        tree = Tree.load(store, request.tree)
        sent = set(tree.files()).difference(shipment.kept_back)
        return Files(lambda path: store.get(tree.entries[path].content) if path in sent else None)

    def _is_here(self, project: str, shipment: Shipment) -> bool:
        original = shipment.original
        allowed = is_allowed(project, self._connection.settings.allowed_roots) or project == str(PFORGE_ROOT)
        return bool(
            original
            and allowed
            and os.path.isdir(project)
            and shutil.which(original.python)
            and stamp_of(original.libraries) == original.stamp
        )

    def _cache_ignored_files(self, request: Request, shipment: Shipment) -> None:
        """Copy git-ignored files from the project into this machine's cache. They never go to Redis."""
        store = self._connection.store
        entries = Tree.load(store, request.tree).entries if shipment.kept_back else {}
        for path in shipment.kept_back:
            file = Path(request.project, path)
            if not store.cache.touch(entries[path].content) and is_allowed(str(file), [request.project]):
                with contextlib.suppress(OSError):
                    store.cache.put(file.read_bytes())


def tidy_cache(settings: FleetSettings) -> None:
    """Remove from this machine what no job has used for as long as jobs are kept."""
    cache, seconds = settings.worker_cache, settings.retention_seconds
    with contextlib.suppress(OSError):
        Environments(cache / "environments").collect(seconds)
        for folder in ("objects", "proofs", "patches", "reviews"):
            BlobFolder(cache / folder).collect([], seconds)
