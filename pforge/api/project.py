"""A project on this machine, with its settings and its store."""

import os
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from pforge.errors import PForgeError
from pforge.messaging.subscriptions import AGENTS
from pforge.recovery.project import find_root
from pforge.sandbox.writeback import Ledger
from pforge.settings import load_settings
from pforge.storage.local import LocalStore
from pforge.storage.store import digest_of


class Project:
    def __init__(self, folder: Path, flags: Mapping[str, object], *, isolated: bool = False) -> None:
        self.opened_at = time.time()
        self.folder, self.root = folder, find_root(folder)
        # A path in a flag starts from where the user is, and one in the file from the project.
        typed = {
            name: os.path.expanduser(value)
            for name in ("python", "cache_dir")
            if isinstance(value := flags.get(name), str)
        }
        paths = {
            name: os.path.abspath(path) for name, path in typed.items() if name == "cache_dir" or os.path.exists(path)
        }
        self.settings = load_settings(self.root, {**flags, **paths}, isolated=isolated)
        for name in self.settings.budgets.keys() - AGENTS:
            raise PForgeError(
                f"`budgets` names `{name}`, which is not an agent.", f"The agents are: {', '.join(AGENTS)}."
            )
        cache = (self.root / Path(self.settings.cache_dir).expanduser()).resolve()
        # A folder that the user names may serve several projects, or hold other things.
        self.cache = (
            cache
            if self.settings.cache_dir == ".pforge"
            else cache / f"pforge-{digest_of(os.fsencode(self.root))[:12]}"
        )

    @cached_property
    def store(self) -> LocalStore:
        return LocalStore(self.cache)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.root, self.store)

    def __enter__(self) -> Self:
        if self.cache.is_dir():
            self.ledger.decisions()  # finishes with any write that was cut short
        return self

    def __exit__(self, *_: object) -> None:
        if "store" in vars(self):
            self.store.close()
