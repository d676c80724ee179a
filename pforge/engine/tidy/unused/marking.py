"""Reads a project, and marks each unit that is needed or may be."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from ...code.project import Project
from ...protocol import requests
from . import conventions
from .definitions import judge_definition, judge_module
from .imports import Imports
from .layout import Layout
from .lineage import Lineage
from .mentions import WORD, keys_in
from .reach import Reach
from .reflection import Reflection
from .units import Key, Module, readable, statements_at_import
from .uses import read_uses

LARGEST_TEXT = 4 << 20
MANIFEST = re.compile(r"(.*/)?(pyproject\.toml|Pipfile|environment\.ya?ml|[^/]*requirements[^/]*\.in)")


class Analysis:
    def __init__(self, project: Project, request: requests.Unused, check_time: Callable[[], None]) -> None:
        modules, texts, others = [], {}, []
        for path in sorted(set(request["files"]) & project.checkout.files.keys()):
            check_time()
            source = project.source(path) if path.endswith(".py") else None
            if source and (tree := readable(source)):
                modules.append(Module(source, tree))
                continue
            others.append(path)
            data = b"" if conventions.RECORDS.fullmatch(path) else project.checkout.read(path)[:LARGEST_TEXT]
            if b"\0" not in data or path.endswith((".pkl", ".pickle")):
                texts[path] = data.decode(errors="replace")
        self.layout = layout = Layout(modules, others, request)
        self.settings = {
            path: text
            for path, text in texts.items()
            if not conventions.PROSE.fullmatch(path) and not MANIFEST.fullmatch(path)
        }
        reflection = Reflection(layout)
        for module in modules:
            check_time()
            read_uses(module, layout)
            reflection.read(module)
        asked: set[Key] = set()
        for path, text in texts.items():
            check_time()
            asked.update(keys_in(text))
            reflection.read_text(text, is_prose=bool(conventions.PROSE.fullmatch(path)))
            if path.endswith(".pyi"):  # a stub promises the names of its module
                asked.update(("name", path[:-1], word) for word in WORD.findall(text))
        imported = {module for targets in layout.imports.values() for module in targets}
        loaded = (module for module in modules if layout.executed.get(module.path) and module not in imported)
        reflection.expose(module for module in loaded if not module.is_package)
        reflection.finish()
        _judge(layout, request["excused"], check_time)
        self.reach = Reach(modules, reflection.handled, asked)


def _judge(layout: Layout, excused: list[str], check_time: Callable[[], None]) -> None:
    lineage = Lineage(layout)
    imports = Imports(layout, lineage, excused)
    imports.follow_stars()
    for module in layout.modules:
        check_time()
        if not layout.may_change(module):
            for unit in module.units:
                unit.needed = True
            continue
        judge_module(module, layout, lineage)
        classes = (node for node in module.source.nodes if isinstance(node, ast.ClassDef))
        holders = {method: node for node in classes for method in statements_at_import(node)}
        for unit in (unit for unit in module.units if unit.kind in ("function", "class")):
            judge_definition(unit, layout, lineage, holders.get(unit.node))
        imports.judge(module)
