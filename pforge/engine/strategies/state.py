"""Repairs how state starts out: an attribute that is never set, a missing default, or one that all calls share."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from ..code import names
from ..code.sites import FUNCTIONS, Function, is_inert, name_of
from ..code.smells import defaults_of
from ..code.source import Source
from .decorators import definitions
from .edit_context import Change, EditContext, Example, strategy

# The empty value that an attribute starts with, and the methods that give its type away.
STARTS = {
    "[]": ("append", "extend", "insert", "pop", "sort", "remove"),
    "{}": ("get", "items", "keys", "values", "setdefault", "update", "pop"),
    "set()": ("add", "discard", "update", "remove"),
    '""': ("strip", "split", "startswith"),
    "None": (),
    "0": (),
    "False": (),
}
ADMITS_NONE = re.compile(r"^\W*(\w+\.)?Optional\[|\|\s*None\W?$|^\W?None\s*\|")
MUTABLE = (ast.List, ast.Dict, ast.Set, ast.Call, ast.ListComp, ast.DictComp, ast.SetComp)


def _hinted_by(source: Source, use: ast.AST) -> list[str]:
    """The starting values that suit an expression or a statement which has the attribute as a direct part."""
    if isinstance(use, ast.Attribute):
        return [start for start, methods in STARTS.items() if use.attr in methods]
    if isinstance(use, ast.Subscript):
        return ["{}"]
    if isinstance(use, ast.AugAssign):
        is_text = isinstance(use.value, ast.JoinedStr) or source.segment(use.value).endswith(("'", '"'))
        return ['""' if is_text else "[]" if isinstance(use.value, ast.List) else "0"]
    if isinstance(use, ast.Assign):
        value = source.segment(use.value)
        return [value if value in STARTS else {"True": "False"}.get(value, "None")]
    return ["None"] if isinstance(use, ast.Compare) and isinstance(use.ops[0], (ast.Is, ast.IsNot)) else []


def _starting_values(source: Source, initializer: Function, attribute: str) -> dict[str, float]:
    found = defaultdict(float, dict.fromkeys(STARTS, 0.1))
    for use in source.nodes:
        if any(isinstance(part, ast.Attribute) and part.attr == attribute for part in ast.iter_child_nodes(use)):
            for start in _hinted_by(source, use):
                found[start] += 1
    for name in names.parameters_of(initializer)[1:]:
        found[name] = names.likeness(name, attribute) * (1.0 if name in names.unused_in(initializer) else 0.02)
    return found


@strategy(
    Example(
        "class A:\n    def __init__(self):\n        self.n = 0\n    def f(self):\n        self.seen.add(1)  #!",
        "self.n = 0\n        self.seen = set()",
        "A().f()",
    ),
    Example("class A:\n    def __init__(self, n):\n        self.m = 0  #!", "self.size = n", "assert A(2).size == 2"),
    prior=4.0,
)
def unset_attribute(context: EditContext) -> Iterator[Change]:
    said = re.match(r"'(\w+)' object has no attribute '(\w+)'", context.clues.failure.message)
    if not said or said[1] == "NoneType":
        return
    source, attribute = context.source, said[2]
    for site in definitions(source):
        owner = site.around[-1] if site.around else None
        if not (site.node.name == "__init__" and isinstance(owner, ast.ClassDef) and site.node.args.args):
            continue
        last, target = site.node.body[-1], f"{site.node.args.args[0].arg}.{attribute}"
        reads_it = attribute in context.site.reads and (owner.name == said[1] or owner in context.site.around)
        if not (reads_it or (context.node is last and owner.name == said[1])) or last.lineno == site.line:
            continue
        end, indent = source.line_start(last.end_lineno + 1), source.indent(last.lineno)
        # If `__init__` has a name much like it, one of the two is more likely misspelt.
        stored = (node for node in names.nodes_in(site.node) if isinstance(node, ast.Attribute))
        boost = 0.05 if any(names.distance(node.attr, attribute) < 2 < len(attribute) for node in stored) else 1.0
        for value, weight in _starting_values(source, site.node, attribute).items():
            line = f"{indent}{target} = {value}"
            text = f"{line}\n" if source.text[end - 1] == "\n" else f"\n{line}"
            yield Change(end, end, text, weight, f"set `{target} = {value}` in `__init__`", boost=boost)


def _or_none(source: Source, annotation: str) -> str:
    """The annotation with None allowed, in a spelling that the file shows to be safe."""
    if "None" in annotation or "Optional" in annotation or annotation.endswith(("'", '"')):
        return annotation
    if "Optional" in names.globals_of(source):
        return f"Optional[{annotation}]"
    return f"{annotation} | None" if "| None" in source.text or "import annotations" in source.text else annotation


@strategy(
    Example(
        "def f(a, seen=[]):  #!\n    seen.append(a)\n    return seen",
        "seen=None):  #!\n    if seen is None:\n        seen = []\n",
        "f(1); assert len(f(2)) < 2",
    ),
    prior=2.0,
)
def shared_default(context: EditContext) -> Iterator[Change]:
    """A default is evaluated once, so a list or an object there is shared by all calls."""
    function, source = context.node, context.source
    if not isinstance(function, FUNCTIONS):
        return
    first = next((node for node in function.body if not is_inert(node)), None)
    if not first or first.lineno == function.lineno:
        return
    offset, indent = source.line_start(first.lineno), source.indent(first.lineno)
    unit = indent[len(source.indent(function.lineno)) :]
    annotations = {node.arg: node.annotation for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    for name, value in defaults_of(function):
        if isinstance(value, MUTABLE) and name_of(getattr(value, "func", value)) not in ("object", "frozenset"):
            fresh = f"{indent}if {name} is None:\n{indent}{unit}{name} = {context.text(value)}\n"
            pieces = [(*source.span(value), "None"), (offset, offset, fresh)]
            if annotation := annotations[name]:
                pieces.append((*source.span(annotation), _or_none(source, context.text(annotation))))
            yield context.together(pieces, 1.0, f"make a new `{name}` for each call")


@strategy(
    Example(
        "from dataclasses import dataclass\n@dataclass\nclass A:  #!\n    n: int\n    note: 'str | None'",
        "note: 'str | None' = None",
        "assert A(1).note is None",
    ),
    prior=8.0,
)
def optional_field(context: EditContext) -> Iterator[Change]:
    """A field that may be None is still required without a default, in a dataclass and from pydantic 2."""
    said = set(names.IDENTIFIER.findall(context.clues.failure.message))
    if not isinstance(context.node, ast.ClassDef) or "required" not in said:
        return
    bare = (node for node in context.node.body if isinstance(node, ast.AnnAssign) and not node.value)
    optional = [node for node in bare if ADMITS_NONE.search(context.text(node.annotation))]
    if missed := [node for node in optional if name_of(node.target) in said]:
        ends = (context.source.span(node)[1] for node in missed)
        listed = ", ".join(f"`{name_of(node.target)}`" for node in missed)
        yield context.together([(end, end, " = None") for end in ends], 1.0, f"let {listed} default to None")
