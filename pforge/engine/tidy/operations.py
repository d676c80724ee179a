"""What the host asks of an engine while it tidies."""

from __future__ import annotations

import base64
import os
from typing import Any

from .. import config
from ..code.project import Project
from ..code.source import Source
from ..spec import commands
from . import removals, style


def habits(project: Project, request: dict[str, Any]) -> object:
    return {path: found for path in request["paths"] if (found := style.habits(project.source(path)))}


def formatted(project: Project, request: dict[str, Any]) -> object:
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


def objections(project: Project, request: dict[str, Any]) -> object:
    sides = {
        path: (project.source(path, digest), project.source(path)) for path, digest in request["originals"].items()
    }
    return {path: why for path, both in sides.items() if (why := removals.objection(*both))}
