"""A project on this machine, with its settings and its store."""

import contextlib
import os
import time
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pforge.errors import PForgeError
from pforge.intake.request import find_root
from pforge.messaging.subscriptions import AGENTS
from pforge.sandbox.scratch import Scratch
from pforge.settings import Settings, load_settings
from pforge.snapshots import git
from pforge.snapshots.base_tree import settings_at
from pforge.snapshots.writeback import Decision, Ledger
from pforge.storage.local import LocalStore
from pforge.storage.store import digest_of

if TYPE_CHECKING:
    from pforge.fleet.connection import FleetConnection


class Project:
    def __init__(
        self,
        folder: Path,
        flags: Mapping[str, object],
        *,
        isolated: bool = False,
        broker: str | None = None,
        for_review: bool = False,
    ) -> None:
        """`broker` is a URL, or empty for that of PFORGE_BROKER_URL or `pforge up`.

        A project that is opened `for_review` reads `[tool.pforge]` from git: the file on disk is part of the change.
        """
        self.broker, self._opened = broker, contextlib.ExitStack()
        self.opened_at = time.time()
        self.folder, self.root = folder, find_root(folder)
        # A path in a flag is relative to the current folder, but a path in pyproject.toml is relative to the project.
        self.flags = dict(flags)
        if isinstance(cache_dir := flags.get("cache_dir"), str):
            self.flags["cache_dir"] = os.path.abspath(os.path.expanduser(cache_dir))
        if isinstance(python := flags.get("python"), str) and os.path.exists(path := os.path.expanduser(python)):
            self.flags["python"] = os.path.abspath(path)
        self._isolated, self._for_review = isolated, for_review
        self.read_settings()
        self.cache = (self.root / Path(self.settings.cache_dir).expanduser()).resolve()
        if self.settings.cache_dir != ".pforge":  # such a folder may serve several projects, or hold other things
            self.cache /= f"pforge-{digest_of(os.fsencode(self.root))[:12]}"

    def read_settings(self) -> None:
        committed = git.content(self.root, "HEAD:./pyproject.toml") if self._for_review else None
        self.settings = load_settings(self.root, self.flags, isolated=self._isolated, content=committed)
        for name in self.settings.budgets.keys() - AGENTS:
            remedy = f"The agents are: {', '.join(AGENTS)}."
            raise PForgeError(f"`budgets` names `{name}`, which is not an agent.", remedy)

    def settings_at(self, base: str | None) -> Settings:
        return load_settings(self.root, self.flags, isolated=self._isolated, content=settings_at(self.root, base))

    @cached_property
    def store(self) -> LocalStore:
        return self._opened.enter_context(contextlib.closing(LocalStore(self.cache, self._make_scratch_folder)))

    def _make_scratch_folder(self) -> Path:
        self._opened.callback((scratch := Scratch()).remove)
        return scratch.path

    def clear_out(self, but: Collection[str] = ()) -> None:
        """Shrink the cache folder. Call it when no job of this process runs. On failure, a later command does it."""
        with contextlib.suppress(PForgeError, OSError):
            self.store.blobs.release(but)
            if (is_due := self.store.needs_clearing()) or self.store.blobs.is_used:
                from pforge.api import retention

                if is_due or retention.holds_ignored(self.store):
                    retention.clear_out(self.root, self.store, self.ledger)

    @cached_property
    def connection(self) -> "FleetConnection":
        from pforge.fleet.connection import open_connection
        from pforge.fleet.settings import load_fleet_settings

        return self._opened.enter_context(open_connection(load_fleet_settings(self.broker)))

    @property
    def has_fleet(self) -> bool:
        """Whether a flag or PFORGE_BROKER_URL names a fleet, whose jobs then count too."""
        return self.broker is not None or bool(os.environ.get("PFORGE_BROKER_URL", "").strip())

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.root, self.store)

    def decisions(self) -> Mapping[str, Decision]:
        """The user's decision on each patch, by job. Asking never creates the cache folder."""
        return self.ledger.decisions() if self.cache.is_dir() else {}

    def __enter__(self) -> Self:
        self.decisions()  # reading them completes any write that was cut short
        return self

    def __exit__(self, *outcome: Any) -> None:
        try:
            if "store" in vars(self) and outcome[0] is not KeyboardInterrupt:
                self.clear_out()
        finally:
            self._opened.__exit__(*outcome)
