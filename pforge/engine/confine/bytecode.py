"""Keeps the bytecode that the sandbox will not let Python write beside its source.

Installers such as uv compile nothing. With the environment read-only, every new process would compile pytest again.
"""

from __future__ import annotations

import contextlib
import os
from importlib.machinery import SourceFileLoader
from typing import Any

from ..config import Config, within


def install(here: Config) -> None:
    read, write = SourceFileLoader.get_data, SourceFileLoader.set_data

    def is_elsewhere(path: str) -> bool:
        in_copy = within(path, here.root) and not any(within(path, f"{here.root}/{one}") for one in here.linked)
        return path.endswith(".pyc") and not in_copy

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        if is_elsewhere(path):
            with contextlib.suppress(OSError):
                return read(loader, here.bytecode + path)
        return read(loader, path)

    def set_data(loader: SourceFileLoader, path: str, data: Any, **options: Any) -> None:
        write(loader, here.bytecode + path if is_elsewhere(path) and os.path.isabs(path) else path, data, **options)

    for name, method in (("get_data", get_data), ("set_data", set_data)):
        setattr(SourceFileLoader, name, method)
