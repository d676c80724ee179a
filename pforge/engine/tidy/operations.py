"""The engine's operations for `pforge tidy`: measuring style, running a formatter, and checking removals."""

from __future__ import annotations

import base64
import os

from .. import config
from ..code.project import Project
from ..code.source import Source
from ..protocol import replies, requests
from ..spec import commands
from . import removals, style


def habits(project: Project, paths: list[str]) -> dict[str, replies.Style]:
    return {path: found for path in paths if (found := style.habits(project.source(path)))}


def formatted(project: Project, request: requests.Format) -> replies.Format | None:
    """The file after a formatter's run, and its habits then. None unless its layout alone has changed."""
    path = request["path"]
    done = commands.run([*request["command"], f"./{path}"], request["seconds"])
    if not done or done["code"]:
        return None
    with open(os.path.join(config.current().root, path), "rb") as file:
        after = Source(path, file.read())
    before = project.source(path)
    if removals.objection(before, after) or removals.objection(after, before):
        return None
    return {"data": base64.b64encode(after.data).decode(), "style": style.habits(after)}


def objections(project: Project, originals: dict[str, str]) -> dict[str, str]:
    """Why each file differs from its original by more than layout and removals, if it does."""
    sides = {path: (project.source(path, digest), project.source(path)) for path, digest in originals.items()}
    return {path: why for path, both in sides.items() if (why := removals.objection(*both))}
