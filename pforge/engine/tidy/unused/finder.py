"""Finds the code and the dependencies that nothing needs, without running any of the project.

Names are matched broadly, so that a mistake keeps dead code rather than removing live code.
"""

from __future__ import annotations

import base64
import time
from collections import defaultdict

from ...code.project import Project
from ...protocol import replies, requests
from .cuts import Cutter
from .dependencies import unused_dependencies
from .extent import alias_spans, first_line
from .marking import Analysis
from .units import Module, Unit


def find_unused(project: Project, request: requests.Unused) -> replies.Unused | None:
    """Returns None if time runs out."""
    deadline = time.monotonic() + request["seconds"]

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    try:
        analysis = Analysis(project, request, check_time)
    except TimeoutError:
        return None
    reach = analysis.reach
    indexes = {unit: index for index, unit in enumerate(reach.dead)}

    def positions(units: set[Unit]) -> list[int]:
        return sorted(indexes[unit] for unit in units)

    by_module: dict[Module, set[Unit]] = defaultdict(set)
    for unit in reach.dead:
        by_module[unit.module].add(unit)
    cutters = {module: Cutter(module, dead) for module, dead in by_module.items()}
    pieces: list[replies.Piece] = []
    for unit in reach.dead:
        cutter, users, piece = cutters[unit.module], reach.users(unit), _described(project, unit)
        for start, end, data in (unit.module.source.splice(*cut) for cut in sorted(cutter.cuts[unit])):
            piece["cuts"].append({"start": start, "end": end, "data": base64.b64encode(data).decode()})
        pieces.append({**piece, "users": positions(users), "needs": positions(users | cutter.needs[unit])})
    pieces += [{**_described(project, unit), "doubt": unit.doubt} for unit in reach.doubtful]
    names = request["dependencies"]
    unused = unused_dependencies(names, analysis.layout, reach, analysis.settings) if names else ()
    return {
        "pieces": pieces,
        "dependencies": [
            {"name": name, "modules": modules, "users": positions(users), "doubt": doubt}
            for name, modules, users, doubt in unused
        ],
    }


def _described(project: Project, unit: Unit) -> replies.Piece:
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
    return replies.Piece(
        kind=unit.kind, path=source.path, line=line, name=name, size=size, cuts=[], doubt="", users=[], needs=[]
    )
