"""Follows references from the units that are needed, then from those that may be. What is not reached is dead."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from .units import Key, Module, Unit


class Reach:
    def __init__(self, modules: list[Module], handled: set[Module], asked: set[Key]) -> None:
        """`asked` is what the files that are not Python name."""
        units = [unit for module in modules for unit in module.units]
        self._answering: dict[Key, list[Unit]] = defaultdict(list)
        for unit in units:
            for key in _keys(unit, unit.module in handled):
                self._answering[key].append(unit)
        self.keys: set[Key] = set()  # that something kept asks for
        self._kept: set[Unit] = set()
        self._waiting: dict[Unit, list[Unit]] = defaultdict(list)  # wanted, if ever their parent is
        self._spread([*(unit for unit in units if unit.needed), *self._ask(asked)])
        unsure = [unit for unit in units if unit.doubt and unit not in self._kept]
        wanted = {unit for waiting in self._waiting.values() for unit in waiting}
        self.doubtful = [unit for unit in unsure if unit not in wanted and self._is_outermost(unit)]
        for unit in (unit for unit in self.doubtful if unit.kind == "module"):  # whoever loads it wants its names
            unsure += [binding for binding in unit.module.bindings if binding.is_public and binding.kind != "import"]
        firm = set(self._kept)
        self._spread(unsure)
        used = {target for unit in self._kept - firm for key in unit.uses for target in self._others(key, unit)}
        self.doubtful = [unit for unit in self.doubtful if unit not in used]
        self.dead = [unit for unit in units if unit not in self._kept and self._is_outermost(unit)]
        self._askers: dict[Key, set[Unit]] = defaultdict(set)
        for unit in (unit for unit in units if unit not in self._kept):
            outermost = unit
            while outermost.parent and not self._is_outermost(outermost):
                outermost = outermost.parent
            for key in unit.uses:
                self._askers[key].add(outermost)
        self._handled = handled

    def dead_askers(self, keys: Iterable[Key]) -> set[Unit]:
        return {unit for key in keys for unit in self._askers.get(key, ())}

    def users(self, unit: Unit) -> set[Unit]:
        """The dead units that would break without this one."""
        return self.dead_askers(_keys(unit, unit.module in self._handled)) - {unit}

    def _others(self, key: Key, asker: Unit) -> Iterator[Unit]:
        around = (asker, asker.parent, asker.module.unit)
        return (unit for unit in self._answering.get(key, ()) if unit not in around)

    def _is_outermost(self, unit: Unit) -> bool:
        return unit.parent is None or unit.parent in self._kept

    def _ask(self, keys: set[Key]) -> list[Unit]:
        fresh = keys - self.keys
        self.keys |= fresh
        return [unit for key in fresh for unit in self._answering.get(key, ())]

    def _spread(self, wanted: list[Unit]) -> None:
        wanted = list(wanted)
        while wanted:
            unit = wanted.pop()
            if unit.parent and unit.parent not in self._kept:
                self._waiting[unit.parent].append(unit)
            elif unit not in self._kept:
                self._kept.add(unit)
                wanted += self._waiting.pop(unit, []) + self._ask(unit.uses | _namesakes(unit))


def _namesakes(unit: Unit) -> set[Key]:
    """Overloads, and the branches of a condition, stay together."""
    return {("name", unit.module.path, unit.name)} if unit.parent and unit.scope == "module" else set()


def _keys(unit: Unit, is_handled: bool) -> Iterator[Key]:
    module = unit.module
    if unit.kind == "module":
        yield from (("module", module.path), ("word", module.stem))
    elif unit.scope != "function":
        yield "name", module.path, unit.name
        yield "member", module.stem, unit.name
        if unit.kind != "import" or is_handled:
            yield "word", unit.name
        if unit.scope == "class" and unit.parent and unit.name.startswith("__"):
            yield "word", f"_{unit.parent.name.lstrip('_')}{unit.name}"
