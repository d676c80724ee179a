"""Which of a project's files are its documents."""

import re
from collections.abc import Iterable

from pforge.settings import Settings
from pforge.snapshots.tree import matches

USUAL = re.compile(r"(?i)(docs?/.*|[^/]*)\.(md|markdown|rst)")
OF_THE_PAST = re.compile(r"(?i)change|history|news|release|migrat|upgrad")  # their examples are meant to be outdated


def documents(paths: Iterable[str], settings: Settings) -> list[str]:
    if settings.docs is None:
        return sorted(path for path in paths if USUAL.fullmatch(path) and not OF_THE_PAST.search(path))
    return sorted(
        path for path in paths if path.endswith((".md", ".markdown", ".rst")) and matches(path, settings.docs)
    )
