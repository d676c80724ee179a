"""pForge turns a red pytest suite green, and proves it."""

import importlib
from typing import TYPE_CHECKING, Any

from pforge.errors import PForgeError, check_system

if TYPE_CHECKING:
    from pforge.api import fix, review
    from pforge.records.results import FixResult
    from pforge.records.reviews import ReviewResult

__all__ = ["FixResult", "PForgeError", "ReviewResult", "fix", "review"]
_MODULES = {
    "fix": "pforge.api",
    "FixResult": "pforge.records.results",
    "review": "pforge.api",
    "ReviewResult": "pforge.records.reviews",
}


def __getattr__(name: str) -> Any:
    """Nothing heavy is imported until it is used, so that `pforge --help` is quick."""
    if name not in _MODULES:
        raise AttributeError(f"module 'pforge' has no attribute {name!r}")
    check_system()
    return getattr(importlib.import_module(_MODULES[name]), name)
