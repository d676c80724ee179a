"""Notes the state of a process, and later says which parts of it have changed and how to put each back."""

from __future__ import annotations

import contextlib
import functools
import inspect
import logging
import operator
import os
import sys
import time
import types
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .. import config
from ..protocol.outcomes import Leak

PROJECT_DEPTH, LIBRARY_DEPTH, MOST_OBJECTS, MOST_MEMBERS = 5, 1, 100_000, 500
OF_THE_RUNNER = ("_pytest", "pytest", "pluggy", "_pforge", "__main__", "importlib", "_frozen_importlib")
ABSENT: Any = object()
CACHED = type(functools.lru_cache(len))
# State that only functions reach: its name, its module, the code that reads it, and the code that sets it to `{}`.
SETTINGS = (
    ("the working folder", "os", "os.getcwd()", "os.chdir({})"),
    ("the state of `random`", "random", "random.getstate()", "random.setstate({})"),
    ("the context of `decimal`", "decimal", "decimal.getcontext().copy()", "decimal.setcontext({})"),
    ("the locale", "locale", "locale.setlocale(locale.LC_ALL)", "locale.setlocale(locale.LC_ALL, {})"),
    ("the level of `logging.disable`", "logging", "logging.root.manager.disable", "logging.disable({})"),
    ("the recursion limit", "sys", "sys.getrecursionlimit()", "sys.setrecursionlimit({})"),
)


class Change(NamedTuple):
    leak: Leak
    undo: Callable[[], object]


Watch = Callable[[], Iterator[Change]]  # the changes to one object since it was noted


class Place(NamedTuple):
    """How to reach an object."""

    module: str
    code: str
    root: Leak | None = None  # for what no code can reach: the default or the fixture that it is part of

    def then(self, step: str) -> Place:
        return self._replace(code=self.code + step)

    def leak(self, kind: str, save: str, *restore: str) -> Leak:
        if self.root:
            return self.root
        return Leak(kind, f"`{self.code}`", self.module, self.code, save, list(restore))


class State:
    def __init__(self) -> None:
        self.watches: list[Watch] = [_variables(), _imported(), *_settings()]
        self._seen = {id(sys.modules), id(os.environ), id(logging.root), id(logging.root.manager)}
        modules = [(name, module) for name, module in list(sys.modules.items()) if type(module) is types.ModuleType]
        # The first name that reaches an object is the one that it goes by: the source's, a test's, then a library's.
        for name, module in sorted(modules, key=lambda pair: (not is_own(pair[1]), "test" in pair[0], pair[0])):
            if name == vars(module).get("__name__") and name.partition(".")[0] not in OF_THE_RUNNER:
                self.note(module, Place(name, name), PROJECT_DEPTH if is_own(module) else LIBRARY_DEPTH)

    def changes(self) -> Iterator[tuple[int, Change]]:
        """Each with the position of its watch."""
        for position, watch in enumerate(self.watches):
            with contextlib.suppress(Exception):  # the objects are anybody's
                yield from [(position, change) for change in watch()]

    def note(self, root: object, place: Place, depth: int = PROJECT_DEPTH) -> None:
        queue = deque([(root, place, depth)])
        while queue and len(self._seen) < MOST_OBJECTS:
            value, place, depth = queue.popleft()
            if id(value) not in self._seen:
                self._seen.add(id(value))
                with contextlib.suppress(Exception):
                    self.watches += _watches(value, place)
                    members = _members(value, place, depth > LIBRARY_DEPTH) if depth else ()
                    queue.extend((member, way, depth - 1) for member, way in members if _has_state(member, way))


def is_own(module: object) -> bool:
    return bool(config.project_path(vars(module).get("__file__") or "<none>"))


def _has_state(value: object, place: Place) -> bool:
    kind = type(value)
    if issubclass(kind, (str, bytes, int, float, types.ModuleType, types.BuiltinFunctionType, logging.Logger)):
        return False
    if issubclass(kind, (type, types.FunctionType, CACHED)):  # these go by the name that their own module gives them
        return getattr(value, "__module__", None) == place.module
    return value is not None and str(kind.__module__).partition(".")[0] not in OF_THE_RUNNER


def _namespace(value: object) -> Any:
    """An object's attributes, read without running any of its code."""
    with contextlib.suppress(AttributeError):
        return vars(value) if issubclass(type(value), type) else object.__getattribute__(value, "__dict__")
    return None


def _members(value: Any, place: Place, is_deep: bool) -> Iterator[tuple[object, Place]]:
    kind = type(value)
    if issubclass(kind, dict):
        simple = [pair for pair in dict.items(value) if type(pair[0]) in (str, int)]
        yield from ((member, place.then(f"[{key!r}]")) for key, member in simple[:MOST_MEMBERS])
    elif issubclass(kind, (list, tuple)):
        yield from ((member, place.then(f"[{index}]")) for index, member in enumerate(value[:MOST_MEMBERS]))
    elif kind is types.FunctionType and is_deep and (value.__defaults__ or value.__kwdefaults__):
        for name, parameter in inspect.signature(value, follow_wrapped=False).parameters.items():
            default = Leak("default", f"the default `{name}` of `{value.__qualname__}()`", place.module)
            default.code = value.__qualname__.replace(".<locals>", "")
            yield parameter.default, place._replace(root=default)
    for name, member in list((_namespace(value) or {}).items()):
        if name.isidentifier() and (not name.startswith("__") or name in ("__init__", "__call__", "__wrapped__")):
            member = member.__func__ if type(member) in (staticmethod, classmethod) else member
            if is_deep or type(member) is not types.FunctionType:
                yield member, place.then(f".{name}")


def _watches(value: Any, place: Place) -> Iterator[Watch]:
    if type(value) is CACHED:
        yield _cache(value, place)
    elif _namespace(value) is not None:
        yield _attributes(value, place)
    if issubclass(type(value), (dict, list, set, deque)):
        yield _contents(value, place)


def _is_same(old: object, new: object) -> bool:
    return old is new or (type(old) is type(new) and type(old) in (str, bytes, int, float) and old == new)


def _attributes(owner: object, place: Place) -> Watch:
    before = dict(_namespace(owner))

    def put_back(name: str) -> None:
        if issubclass(type(owner), type):
            setattr(owner, name, before[name]) if name in before else delattr(owner, name)
        elif name in before:
            _namespace(owner)[name] = before[name]
        else:
            del _namespace(owner)[name]

    def watch() -> Iterator[Change]:
        now = dict(_namespace(owner))
        for name in {**before, **now}:
            old, new = before.get(name, ABSENT), now.get(name, ABSENT)
            is_submodule = old is ABSENT and type(new) is types.ModuleType
            if _is_same(old, new) or is_submodule or not name.isidentifier() or name.startswith("__"):
                continue
            attribute = place.then(f".{name}")
            if old is ABSENT:
                removal = f'if "{name}" in vars({place.code}):', f"    del {attribute.code}"
                leak = attribute.leak("new attribute", "", *removal)
            else:
                is_bound = issubclass(type(owner), type) and hasattr(type(old), "__get__")
                save = f'vars({place.code})["{name}"]' if is_bound else attribute.code
                leak = attribute.leak("attribute", save, f"{attribute.code} = {{}}")
            yield Change(leak, functools.partial(put_back, name))

    return watch


def _contents(container: Any, place: Place) -> Watch:
    is_dict, code = isinstance(container, dict), place.code
    refill = "extend" if isinstance(container, (list, deque)) else "update"

    def members() -> list[Any]:
        return [*dict.keys(container), *dict.values(container)] if is_dict else list(container)

    before, saved = members(), dict(container) if is_dict else list(container)

    def watch() -> Iterator[Change]:
        now = members()
        if len(now) != len(before) or (any(map(operator.is_not, before, now)) and not all(map(_is_same, before, now))):
            save = f"{'dict' if is_dict else 'list'}({code})"
            leak = place.leak("contents", save, f"{code}.clear()", f"{code}.{refill}({{}})")
            yield Change(leak, lambda: (container.clear(), getattr(container, refill)(saved)))

    return watch


def _cache(function: Any, place: Place) -> Watch:
    misses = function.cache_info().misses

    def watch() -> Iterator[Change]:
        if function.cache_info().misses != misses:
            leak = place.leak("cache", "", f"{place.code}.cache_clear()")
            leak.name = leak.name if place.root else f"the cache of `{place.code}()`"
            yield Change(leak, function.cache_clear)

    return watch


def _variables() -> Watch:
    before = dict(os.environ)

    def put_back(name: str) -> None:
        os.environ.update({name: before[name]}) if name in before else os.environ.pop(name)
        time.tzset()

    def watch() -> Iterator[Change]:
        for name in sorted({name for name, _ in before.items() ^ os.environ.items()} - {"PYTEST_CURRENT_TEST"}):
            restore = ["os.environ.clear()", "os.environ.update({})", *(["time.tzset()"] if name == "TZ" else [])]
            leak = Leak("variable", f"the environment variable {name}", "os", "os.environ", "dict(os.environ)", restore)
            yield Change(leak, functools.partial(put_back, name))

    return watch


def _imported() -> Watch:
    """Modules that were replaced, removed or faked. One that was imported in the ordinary way is no leak."""
    before = dict(sys.modules)

    def put_back(name: str) -> None:
        sys.modules.update({name: before[name]}) if name in before else sys.modules.pop(name)

    def watch() -> Iterator[Change]:
        for name in {**before, **sys.modules}:
            now, code = sys.modules.get(name, ABSENT), f'sys.modules["{name}"]'
            if now is before.get(name, ABSENT) or (name not in before and (_namespace(now) or {}).get("__spec__")):
                continue
            save, restore = (code, f"{code} = {{}}") if name in before else ("", f'sys.modules.pop("{name}", None)')
            leak = Leak("module", f"`{code}`", "sys", "sys.modules", save, [restore])
            yield Change(leak, functools.partial(put_back, name))

    return watch


def _settings() -> Iterator[Watch]:
    yield from (_setting(*setting) for setting in SETTINGS)
    loggers = logging.root.manager.loggerDict.items()
    for name in ["", *(name for name, logger in list(loggers) if isinstance(logger, logging.Logger))]:
        logger = f'logging.getLogger("{name}")' if name else "logging.getLogger()"
        yield _setting(f"the level of `{logger}`", "logging", f"{logger}.level", f"{logger}.setLevel({{}})")
        for switch in (f"{logger}.propagate", f"{logger}.disabled") if name.isprintable() else ():
            yield _setting(f"`{switch}`", "logging", switch, f"{switch} = {{}}")


def _setting(name: str, module: str, read: str, write: str) -> Watch:
    """The code that is offered as a clean-up is also the code that is tried here."""
    scope: dict[str, Any] = {module: __import__(module)}

    def present() -> object:
        with contextlib.suppress(OSError, SyntaxError):  # the working folder may have been deleted
            return eval(read, scope)
        return None

    scope["saved"] = present()
    shown = repr(scope["saved"])

    def watch() -> Iterator[Change]:
        if repr(present()) != shown:
            leak = Leak("setting", name, module, read.partition("(")[0], read, [write])
            yield Change(leak, lambda: exec(write.replace("{}", "saved"), scope))

    return watch
