"""Keeps the bytecode that the sandbox will not let Python write beside its source.

Installers such as uv compile nothing. With the environment read-only, every new process would compile pytest again.
"""

from __future__ import annotations

import contextlib
import os
from importlib.machinery import SourceFileLoader
from typing import Any

from ..config import Config, within


def install(config: Config) -> None:
    read, write = SourceFileLoader.get_data, SourceFileLoader.set_data

    def is_elsewhere(path: str) -> bool:
        if not path.endswith(".pyc"):
            return False
        return not within(path, config.root) or any(within(path, f"{config.root}/{name}") for name in config.linked)

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        if is_elsewhere(path):
            with contextlib.suppress(OSError):
                return read(loader, config.bytecode + path)
        return read(loader, path)

    def set_data(loader: SourceFileLoader, path: str, data: Any, **options: Any) -> None:
        write(loader, config.bytecode + path if is_elsewhere(path) and os.path.isabs(path) else path, data, **options)

    setattr(SourceFileLoader, "get_data", get_data)  # noqa: B010
    setattr(SourceFileLoader, "set_data", set_data)  # noqa: B010
