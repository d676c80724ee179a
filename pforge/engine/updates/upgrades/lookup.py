"""Looks names up in a library. That runs the library's code, so it is done in a fork, on any one of its versions."""

from __future__ import annotations

import importlib
import importlib.machinery
import inspect
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ...process import forks

Result = TypeVar("Result")
INSTALLED = ""  # in place of the folder of an earlier version
DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
_said_at_import: dict[str, str] = {}  # a module warns only the first time


def ask(folder: str, work: Callable[[], Result], deadline: float) -> Result | None:
    """What `work` returns with the packages of the folder in front of the installed ones. None if it fails."""

    def with_folder() -> Result:
        if folder:
            replaced = {name.partition(".")[0] for name in os.listdir(folder)}
            for name in [name for name in sys.modules if name.partition(".")[0] in replaced]:
                del sys.modules[name]
            sys.path.insert(0, folder)
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
            importlib.invalidate_caches()
        return work()

    return forks.in_fork(with_folder, deadline - forks.now())


class Found(NamedTuple):
    exists: bool
    said: str  # the error, or the warnings of a deprecation
    value: Any = None
    module: str = ""  # the longest part of the name that is a module

    @property
    def is_current(self) -> bool:
        return self.exists and not self.said


def look_up(dotted: str) -> Found:
    """Attributes are followed through modules and classes only. Whatever lies beyond is taken to exist."""
    parts, value, module, said = dotted.split("."), None, "", list[str]()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            for count, part in enumerate(parts, 1):
                if count > 1 and not _is_namespace(value):
                    return Found(True, " ".join(said), None, module)
                name = ".".join(parts[:count])
                value = _member(value, part, name, count < len(parts)) if count > 1 else importlib.import_module(part)
                texts = [str(one.message) for one in caught if issubclass(one.category, DEPRECATIONS)]
                del caught[:]
                if issubclass(type(value), type(sys)):
                    # What a package's own imports warn of says nothing about that package.
                    about = (text for text in texts if count > 1 and part in text)
                    module, texts = name, [_said_at_import.setdefault(name, " ".join(about))]
                said += filter(None, texts)
        except (Exception, SystemExit) as error:
            return Found(False, str(error) or "it cannot be imported")
    return Found(True, " ".join(said), value, module)


def _is_namespace(value: object) -> bool:
    return issubclass(type(value), (type(sys), type))  # `isinstance` would wake a lazy proxy


def _member(owner: object, name: str, dotted: str, is_an_owner: bool) -> Any:
    """`from a.b import c` means the submodule `b`, even if `a` has something else of that name."""
    folders = getattr(owner, "__dict__", {}).get("__path__")
    if is_an_owner and folders and importlib.machinery.PathFinder.find_spec(dotted, folders):
        return importlib.import_module(dotted)
    try:
        return getattr(owner, name)
    except AttributeError as missing:
        if not folders:
            raise
        try:
            return importlib.import_module(dotted)
        except ModuleNotFoundError:
            raise missing from None


def definitions(library: str, name: str) -> Iterator[str]:
    """The full names under which the library's own files define a function or a class of this name."""
    pattern = re.compile(rf"(?m)^(?:class|def|async def) {re.escape(name)}\b".encode())
    if not hasattr(package := look_up(library).value, "__path__"):
        yield from [f"{library}.{name}"] if hasattr(package, name) else []
        return
    for folder in map(Path, package.__path__):
        for file in sorted(folder.rglob("*.py")):
            parts = [part for part in file.relative_to(folder).with_suffix("").parts if part != "__init__"]
            if {"tests", "test", "__main__"}.isdisjoint(parts) and pattern.search(file.read_bytes()):
                yield ".".join([library, *parts, name])


def signature_of(value: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(value)
    except Exception:  # many functions that are written in C have none
        return None
