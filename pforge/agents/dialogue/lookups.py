"""Answers a model's SHOW, FIND and RUN."""

import re

from pforge.errors import PForgeError
from pforge.llm.texts import quoted
from pforge.sandbox.workspace import Workspace
from pforge.snapshots.text_edits import text_of
from pforge.validation.patch_check import seconds_until

MOST_HITS, MOST_LINES, LONGEST_HIT, RUN_SECONDS = 30, 300, 200, 10.0
READABLE = (".py", ".pyi", ".md", ".rst")  # data and settings are where secrets live


def readable_files(workspace: Workspace, digest: str) -> dict[str, str]:
    tree = workspace.tree(digest)
    return {path: tree.entries[path].content for path in tree.files() if path.endswith(READABLE)}


def show(workspace: Workspace, tree: str, what: str) -> str:
    files, match = readable_files(workspace, tree), re.fullmatch(r"(.*?)(?::(\d{1,7})(?:-(\d{1,7}))?)?", what)
    if not match or match[1] not in files:
        return f"{what} is not among the project's code and documents."
    try:
        lines = text_of(match[1], workspace.store.get(files[match[1]])).removesuffix("\n").split("\n")
    except PForgeError as error:
        return error.cause
    first = max(int(match[2] or 1), 1)
    last = min(int(match[3] or len(lines)), first + MOST_LINES, len(lines))
    return f"{match[1]}, lines {first}-{last} of {len(lines)}:\n" + quoted("\n".join(lines[first - 1 : last]))


def find(workspace: Workspace, tree: str, what: str) -> str:
    blobs = readable_files(workspace, tree).items()
    texts = ((path, workspace.store.get(blob).decode(errors="replace")) for path, blob in blobs)
    lines = ((path, *line) for path, text in texts if what in text for line in enumerate(text.split("\n"), 1))
    hits = [f"{path}:{number}: {line[:LONGEST_HIT]}" for path, number, line in lines if what in line]
    more = f" (the first {MOST_HITS} of {len(hits)})" if hits[MOST_HITS:] else ""
    return f"FIND {what}{more}:\n" + quoted("\n".join(hits[:MOST_HITS]) or "(nowhere)")


def run(workspace: Workspace, tree: str, observation: str, test: str, code: str, deadline: float | None) -> str:
    """What the code prints in the sandbox, after the test."""
    hidden = [path for path, entry in workspace.tree(tree).entries.items() if entry.ignored]
    seconds = min(RUN_SECONDS, seconds_until(deadline))
    with workspace.engine(tree, observation) as engine:
        output = engine.evaluate(
            tree=tree, seconds=seconds, observation=observation, test=test, code=code, hidden=hidden
        )
    if output is None:
        return f"It did not end within {seconds:.0f} s, or cannot be run in this project."
    return quoted(output or "(nothing)")
