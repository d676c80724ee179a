"""The inheritance graph of the project's classes. Bases are matched by name, so it errs towards too many edges."""

from __future__ import annotations

import ast
import builtins
from collections import Counter, defaultdict

from ...code.sites import FUNCTIONS
from .conventions import PLAIN_BASES
from .layout import Layout, reachable
from .units import dotted, last


class Lineage:
    def __init__(self, layout: Layout) -> None:
        self._standard = layout.standard
        nodes = ((module, node) for module in layout.modules for node in module.source.nodes)
        classes = [(module, node) for module, node in nodes if isinstance(node, ast.ClassDef)]
        local = {part for module in layout.modules for part in module.parts} - layout.standard
        named = defaultdict(list)
        for _, node in classes:
            named[node.name].append(node)
        self._bases: dict[ast.ClassDef, list[ast.ClassDef]] = defaultdict(list)
        self._subclasses: dict[ast.ClassDef, list[ast.ClassDef]] = defaultdict(list)
        self._foreign: dict[ast.ClassDef, list[str]] = defaultdict(list)
        for module, node in classes:
            for base in node.bases:
                name = module.origin(base)
                is_own = "." not in name or name.partition(".")[0] in {"", *local}
                found = [parent for parent in named[last(name)] if parent is not node] if is_own else []
                self._bases[node] += found
                for parent in found:
                    self._subclasses[parent].append(node)
                if not found:
                    self._foreign[node].append(f"builtins.{name}" if hasattr(builtins, name) else name or "its base")
        methods = ({item.name for item in node.body if isinstance(item, FUNCTIONS)} for _, node in classes)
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
        ancestry = self._ancestry([node])
        return any(map(has_metaclass, ancestry)) or any(
            self._lists_any or base.name in self._listed or _defines(base, "__init_subclass__") for base in ancestry[1:]
        )

    def framework_of(self, node: ast.ClassDef) -> str:
        """A base from outside that may keep a list of its subclasses."""
        names = (name for base in self._ancestry([node]) for name in self._foreign[base])
        return next((name for name in names if name.partition(".")[0] not in self._standard - {"unittest"}), "")

    def caller_of(self, node: ast.ClassDef) -> str:
        """A base from outside, of the class or of a subclass, that may call methods which the project never names."""
        names = (name for relative in self._family(node) for name in self._foreign[relative])
        return next((name for name in names if name.partition(".")[0] not in PLAIN_BASES), "")

    def is_shared(self, node: ast.ClassDef, method: str) -> bool:
        """Whether the method overrides or is overridden."""
        return any(_defines(relative, method) for relative in self._family(node) if relative is not node)

    def _family(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        return self._ancestry(reachable([node], self._subclasses.__getitem__))

    def _ancestry(self, classes: list[ast.ClassDef]) -> list[ast.ClassDef]:
        return reachable(classes, self._bases.__getitem__)


def has_metaclass(node: ast.ClassDef) -> bool:
    """ABCMeta does not count, since it neither registers a class nor calls its methods."""
    return any(keyword.arg == "metaclass" and last(dotted(keyword.value)) != "ABCMeta" for keyword in node.keywords)


def _defines(node: ast.ClassDef, method: str) -> bool:
    return any(isinstance(item, FUNCTIONS) and item.name == method for item in node.body)
