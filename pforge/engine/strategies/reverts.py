"""The code as git has it, where the user has changed it lately. The oracle labels such a patch a revert."""

from __future__ import annotations

from collections.abc import Iterator

from ..code import history
from .scene import Change, Example, Scene, strategy


@strategy(Example("RATE = 250  #!", "RATE = 19", "assert RATE == 19", older="RATE = 19  #!"), prior=2.0)
def earlier_version(scene: Scene) -> Iterator[Change]:
    source, site = scene.source, scene.site
    own = {site.line, *site.lines}
    for older in scene.clues.older:
        for hunk in history.hunks(older, source):
            old_lines = hunk.old.splitlines(keepends=True)
            if len(old_lines) == len(hunk.lines):
                pieces = [history.Hunk(range(line, line + 1), old) for line, old in zip(hunk.lines, old_lines)]
            else:
                pieces = [hunk] if len(hunk.lines) + len(old_lines) <= 12 else []
            for lines, old in pieces:
                if own.intersection(lines or (lines.start - 1, lines.start)):
                    start, end = source.line_start(lines.start), source.line_start(lines.stop)
                    yield Change(start, end, old, 1.0, "go back to the earlier version")
