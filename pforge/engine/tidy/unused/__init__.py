"""Finds the code and the dependencies that nothing needs, without running any of the project.

Names are matched broadly, so an error keeps something dead and does not remove something alive.
"""

from __future__ import annotations

import base64
import time
from collections import defaultdict
from typing import Any

from ...code.project import Project
from .cuts import Cutter
from .dependencies import unused_dependencies
from .extent import alias_spans, first_line
from .marking import Survey
from .units import Module, Unit


def answer(project: Project, request: dict[str, Any]) -> object:
    """The `pieces` and `dependencies`, whose `users` and `needs` are places in `pieces`. None if time ran out.

    The request has the `files` to read, the `editable` ones, the `executed` lines, the folders of `libraries`,
    the globs that are `excused` their imports, the `standard` library's modules and the declared `dependencies`.
    """
    deadline = time.monotonic() + request["seconds"]

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    try:
        survey = Survey(project, request, check_time)
    except TimeoutError:
        return None
    reach = survey.reach
    places = {unit: place for place, unit in enumerate(reach.dead)}
    by_module: dict[Module, set[Unit]] = defaultdict(set)
    for unit in reach.dead:
        by_module[unit.module].add(unit)
    cutters = {module: Cutter(module, dead) for module, dead in by_module.items()}
    pieces = []
    for unit in reach.dead:
        cutter, users = cutters[unit.module], reach.users(unit)
        splices = [unit.module.source.splice(*cut) for cut in sorted(cutter.cuts[unit])]
        cuts = [{"start": one.start, "end": one.end, "data": base64.b64encode(one.data).decode()} for one in splices]
        links = {"users": users, "needs": users | cutter.needs[unit]}
        numbered = {name: sorted(places[one] for one in units) for name, units in links.items()}
        pieces.append({**_described(project, unit), "cuts": cuts, **numbered})
    pieces += [{**_described(project, unit), "doubt": unit.doubt, "users": [], "needs": []} for unit in reach.doubtful]
    names = request["dependencies"]
    unused = unused_dependencies(names, survey.layout, reach, survey.settings) if names else ()
    return {
        "pieces": pieces,
        "dependencies": [{**one._asdict(), "users": sorted(places[unit] for unit in one.users)} for one in unused],
    }


def _described(project: Project, unit: Unit) -> dict[str, Any]:
    source, name, line, size = unit.module.source, unit.name, unit.line, 1
    if unit.kind == "module":
        name, size = project.module_name(source.path), len(source.lines)
    elif unit.kind == "import":
        name = unit.alias.asname or unit.alias.name
        if spans := alias_spans(source, unit.node):
            line = source.line_of(spans[unit.node.names.index(unit.alias)][0])
    else:
        size = unit.node.end_lineno - first_line(unit.node) + 1
        name = f"{unit.parent.name}.{name}" if unit.parent and unit.scope != "module" else name
    return {"kind": unit.kind, "path": source.path, "line": line, "name": name, "size": size}
