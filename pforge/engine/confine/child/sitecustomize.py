"""Runs first in every Python process that a test starts, and brings it under the engine's rules."""

import importlib.machinery
import importlib.util
import os
import runpy
import sys


def _join_engine() -> None:
    this_folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != this_folder]
    if sys.version_info[:2] >= (3, 9) and "PFORGE_ENGINE_CONFIG" in os.environ:
        load = runpy.run_path(os.path.join(os.path.dirname(os.path.dirname(this_folder)), "boot.py"))["load"]
        load("confine").enter()
        load("suite.tracing").trace_as_child()
    shadowed = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if shadowed and shadowed.loader:
        shadowed.loader.exec_module(importlib.util.module_from_spec(shadowed))


_join_engine()
