"""Turns the strings that code builds into glob patterns of the names that they may become."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from .units import Module, dotted, last

FIELD = re.compile(r"%(\(\w+\))?[sdr]|\{[^{}]*\}")


def template_of(node: Any) -> str:
    """A built string, with `*` for each part that is not known. Empty if no part is."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return FIELD.sub("*", node.value)
    if isinstance(node, ast.JoinedStr):
        return "".join(template_of(part) or "*" for part in node.values)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        left, right = template_of(node.left), template_of(node.right)
        return (left or "*") + (right or "*") if left or right else ""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        return template_of(node.left)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        text = template_of(node.func.value)
        if node.func.attr == "join" and text and node.args and isinstance(node.args[0], (ast.List, ast.Tuple)):
            return text.join(template_of(part) or "*" for part in node.args[0].elts)
        return text if node.func.attr == "format" else ""
    return ""


def templates_in(module: Module) -> Iterator[str]:
    parts = {part for node in module.source.nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in module.source.nodes:
        if node not in parts and (text := template_of(node)):
            is_prefix = isinstance(node, ast.Constant) and text.endswith("_") and not text.endswith("__")
            yield f"{text}*" if is_prefix and text.strip("_") else text
        if isinstance(node, ast.Call) and (name := last(dotted(node.func))) in ("startswith", "endswith"):
            given = (item for argument in node.args[:1] for item in getattr(argument, "elts", [argument]))
            affixes = (text for text in map(template_of, given) if text.strip("_"))
            yield from (f"{text}*" if name == "startswith" else f"*{text}" for text in affixes)
