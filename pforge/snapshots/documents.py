"""Picks out a project's documents, whose examples are checked."""

import re
from collections.abc import Iterable

from pforge.settings import Settings
from pforge.snapshots.tree import matches

USUAL = re.compile(r"(?i)(docs?/.*|[^/]*)\.(md|markdown|rst)")
HISTORICAL = re.compile(r"(?i)change|history|news|release|migrat|upgrad")  # their examples are meant to be outdated


def documents(paths: Iterable[str], settings: Settings) -> list[str]:
    if settings.docs is None:
        return sorted(path for path in paths if USUAL.fullmatch(path) and not HISTORICAL.search(path))
    markup = (path for path in paths if path.endswith((".md", ".markdown", ".rst")))
    return sorted(path for path in markup if matches(path, settings.docs))
