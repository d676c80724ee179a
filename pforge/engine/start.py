"""An engine's start-up, in the order that keeps it safe: reaper, confinement, checkout, and only then pytest."""

from __future__ import annotations

import gc
import importlib
import json
import os
import platform
import sys
from typing import TextIO

from . import config, confine
from .checkout import Checkout
from .confine import landlock, supervisor, temporary
from .localize import libraries
from .process import forks, reaper
from .protocol.replies import Versions

OLDEST_PYTEST = 7


def main(arguments: list[str]) -> None:
    gc.disable()  # until pytest is imported, which makes many objects and no garbage
    if arguments[0] == "suite":
        _run_one_suite(int(arguments[1]))
    else:
        _serve()
    os._exit(0)  # the project's threads and exit handlers must not keep the process alive


def _run_one_suite(descriptor: int) -> None:
    supervisor.join(files=True)
    confine.enter()
    sys.path.insert(0, config.current().root)
    from .suite.recorder import record_from

    _freeze_heap()
    record_from(descriptor)


def enter_sandbox() -> Checkout:
    """Confine this process, and fill its copy of the project."""
    engine_config = config.current()
    supervised = supervisor.VARIABLE in os.environ
    forks.limit_files()
    temporary.fill(engine_config, os.environ["TMPDIR"])
    if engine_config.level == "bubblewrap":
        temporary.show_hidden(supervised)
    elif engine_config.level == "landlock":
        landlock.restrict(engine_config, ports=not supervised)
    confine.enter()
    checkout = Checkout()
    checkout.switch(engine_config.tree)
    importlib.invalidate_caches()
    confine.reach_children(checkout.files)
    sys.path.insert(0, engine_config.root)  # as `python -m pytest` does
    return checkout


def _serve() -> None:
    reaper.fork_server()
    requests, answers = take_standard_streams()
    checkout = enter_sandbox()
    version = _pytest_version()
    versions: Versions = {"python": platform.python_version(), "pytest": version, "packages": libraries.installed()}
    print(json.dumps(versions), file=answers, flush=True)
    if version and int(version.split(".")[0]) >= OLDEST_PYTEST:
        from _pytest.config import default_plugins

        from .server.server import serve

        for name in default_plugins:  # or else every session would import them again
            importlib.import_module(f"_pytest.{name}")
        _freeze_heap()
        serve(checkout, requests, answers)


def _freeze_heap() -> None:
    """Exempt existing objects from garbage collection: in a fork, scanning them would copy every page."""
    gc.freeze()
    gc.enable()


def _pytest_version() -> str:
    try:
        import pytest
    except ImportError:
        return ""
    return pytest.__version__


def take_standard_streams() -> tuple[TextIO, TextIO]:
    """Keep the host's pipes for the protocol, so that nothing a test prints or reads can reach them."""
    requests, answers = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    return requests, answers
