"""The script that starts an engine: `boot.py serve`, or `boot.py suite FD` for one run in a fresh process."""

import importlib
import importlib.util
import os
import sys
from types import ModuleType

PRIVATE_NAME = "_pforge_engine"


def load(module: str) -> ModuleType:
    """Import part of the engine without putting any folder of pForge's on the project's path."""
    if PRIVATE_NAME not in sys.modules:
        package = os.path.join(os.path.dirname(__file__), "__init__.py")
        spec = importlib.util.spec_from_file_location(PRIVATE_NAME, package)
        assert spec
        assert spec.loader
        sys.modules[PRIVATE_NAME] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[PRIVATE_NAME])
    return importlib.import_module(f"{PRIVATE_NAME}.{module}")


if __name__ == "__main__":
    engine_folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != engine_folder]
    load("start").main(sys.argv[1:])
