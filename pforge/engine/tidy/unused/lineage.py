"""The project's classes by descent. Bases are matched by name, so a family is never too small."""

from __future__ import annotations

import ast
import builtins
from collections import Counter, defaultdict
from collections.abc import Iterable

from ...code.sites import FUNCTIONS
from .conventions import PLAIN_BASES
from .layout import Layout
from .units import dotted, last


class Lineage:
    def __init__(self, layout: Layout) -> None:
        self._standard = layout.standard
        classes = [(one, node) for one in layout.modules for node in one.source.nodes if isinstance(node, ast.ClassDef)]
        own = {part for module in layout.modules for part in module.parts} - layout.standard
        named = defaultdict(list)
        for _, node in classes:
            named[node.name].append(node)
        self._bases: dict[ast.ClassDef, list[ast.ClassDef]] = defaultdict(list)
        self._heirs: dict[ast.ClassDef, list[ast.ClassDef]] = defaultdict(list)
        self._foreign: dict[ast.ClassDef, list[str]] = defaultdict(list)
        for module, node in classes:
            for base in node.bases:
                name = module.origin(base)
                is_own = "." not in name or name.partition(".")[0] in {"", *own}
                found = [one for one in named[last(name)] if one is not node] if is_own else []
                self._bases[node] += found
                for one in found:
                    self._heirs[one].append(node)
                if not found:
                    self._foreign[node].append(f"builtins.{name}" if hasattr(builtins, name) else name or "its base")
        methods = ({one.name for one in node.body if isinstance(one, FUNCTIONS)} for _, node in classes)
        self.definers = Counter(name for names in methods for name in names)  # how many classes have each method
        self._listed = {
            last(module.origin(node.value))
            for module in layout.modules
            for node in module.source.nodes
            if isinstance(node, ast.Attribute) and node.attr == "__subclasses__"
        }
        self._lists_any = not self._listed <= {node.name for _, node in classes}

    def is_enrolled(self, node: ast.ClassDef) -> bool:
        """Whether the project's code learns of the class merely because it is defined."""
        line = _closure([node], self._bases)
        if any(one.arg == "metaclass" and last(dotted(one.value)) != "ABCMeta" for cls in line for one in cls.keywords):
            return True
        return any(
            self._lists_any or one.name in self._listed or _defines(one, "__init_subclass__") for one in line[1:]
        )

    def framework_of(self, node: ast.ClassDef) -> str:
        """A base from outside that may keep a list of its subclasses."""
        names = (name for one in _closure([node], self._bases) for name in self._foreign[one])
        return next((name for name in names if name.partition(".")[0] not in self._standard - {"unittest"}), "")

    def caller_of(self, node: ast.ClassDef) -> str:
        """A base from outside, of the class or of a subclass, that may call methods which the project never names."""
        names = (name for one in self._family(node) for name in self._foreign[one])
        return next((name for name in names if name.partition(".")[0] not in PLAIN_BASES), "")

    def is_shared(self, node: ast.ClassDef, method: str) -> bool:
        """Whether the method overrides or is overridden."""
        return any(_defines(one, method) for one in self._family(node) if one is not node)

    def _family(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        return _closure(_closure([node], self._heirs), self._bases)


def _closure(start: Iterable[ast.ClassDef], steps: dict[ast.ClassDef, list[ast.ClassDef]]) -> list[ast.ClassDef]:
    found = list(start)
    seen = set(found)
    for node in found:
        found += [one for one in dict.fromkeys(steps[node]) if one not in seen]
        seen.update(steps[node])
    return found


def _defines(node: ast.ClassDef, method: str) -> bool:
    return any(isinstance(one, FUNCTIONS) and one.name == method for one in node.body)
