"""Records what the code does while a test runs: its branches, its results, its types and its accidents."""

from __future__ import annotations

import builtins
import contextlib
import dis
import sys
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ..config import project_path
from ..trials.trial_context import Replay, TrialContext
from .patches import TRUTH

MOST_CALLS, MOST_ITEMS, LONGEST_TEXT = 20, 8, 60  # for each function and test; of a container; of a string
RESULT = "result"  # stands in the place of a parameter's name
SCALARS = (type(None), bool, int, float, str, bytes)
Condition = tuple[str, str]  # its function, and its text


class Slot(NamedTuple):
    """A parameter of a function, or the function's result."""

    path: str
    function: str
    line: int  # tells namesakes apart; 0 in a patched function, whose lines move
    name: str


class Accident(NamedTuple):
    """An exception that no `raise` of the project has asked for."""

    kind: str
    function: str
    is_patched: bool


@dataclass
class Conduct:
    """One run of one test."""

    passed: bool = False
    branches: set[tuple[Condition, bool]] = field(default_factory=set)
    results: list[tuple[str, str]] = field(default_factory=list)  # calls of a patched function, and what they gave
    types: defaultdict[Slot, set[str]] = field(default_factory=lambda: defaultdict(set))
    fed: set[Slot] = field(default_factory=set)  # the slots that a patched function has filled
    entered: set[str] = field(default_factory=set)  # the names of the functions that ran
    accidents: set[Accident] = field(default_factory=set)


def shown(value: Any, depth: int = 2) -> str:
    """Like `repr`, but it runs none of the project's code and holds no address."""
    kind = type(value)
    if kind in (str, bytes):
        return repr(value[:LONGEST_TEXT])
    if kind in SCALARS:
        return repr(value) if kind is not int or value.bit_length() < 200 else "<int>"
    if kind in (list, tuple) and depth:
        items = ", ".join(shown(item, depth - 1) for item in value[:MOST_ITEMS]) + ", ..." * (len(value) > MOST_ITEMS)
        return f"[{items}]" if kind is list else f"({items})"
    return f"<{kind.__name__}>"


def _instruction(frame: FrameType) -> str:
    return dis.opname[frame.f_code.co_code[frame.f_lasti]]


class _Tracer:
    def __init__(self, patched: Collection[CodeType], editable: Collection[str]) -> None:
        self.conduct = Conduct()
        self._patched, self._editable = set(map(id, patched)), editable
        self._counts: Counter[int] = Counter()
        self._calls: dict[int, str] = {}  # the running calls of patched functions, by the id of their frame

    def truth(self, condition: Condition, value: Any) -> Any:
        if type(value) in (*SCALARS, list, tuple, dict, set):
            self.conduct.branches.add((condition, bool(value)))
        elif not (hasattr(type(value), "__bool__") or hasattr(type(value), "__len__")):
            self.conduct.branches.add((condition, True))
        else:  # asking the object itself would run its code twice
            self.conduct.branches.update([(condition, True), (condition, False)])
        return value

    def on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        if project_path(code.co_filename) not in self._editable:
            return None
        frame.f_trace_lines = False
        self._counts[id(code)] += 1
        self.conduct.entered.add(code.co_name)
        if self._counts[id(code)] <= MOST_CALLS and code.co_name.isidentifier():
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            given = {name: value for name, value in frame.f_locals.items() if name in names}
            given = {name: value for name, value in given.items() if name not in ("self", "cls")}
            is_fed = frame.f_back is not None and id(frame.f_back.f_code) in self._patched
            for name, value in given.items():
                self._note(code, name, value, is_fed)
            if id(code) in self._patched:
                self._calls[id(frame)] = f"{code.co_name}({', '.join(map(shown, given.values()))})"
        return self._on_event

    def _on_event(self, frame: FrameType, event: str, value: Any) -> Any:
        code = frame.f_code
        if event == "return" and (call := self._calls.pop(id(frame), "")):
            if value is not None or _instruction(frame).startswith("RETURN"):
                self._note(code, RESULT, value, is_fed=True)
                self.conduct.results.append((call, shown(value)))
        elif event == "exception" and value[2] and not value[2].tb_next:
            is_error = issubclass(value[0], Exception) and not issubclass(value[0], (StopIteration, StopAsyncIteration))
            if is_error and "RAISE" not in _instruction(frame):
                self.conduct.accidents.add(Accident(value[0].__name__, code.co_name, id(code) in self._patched))
        return self._on_event

    def _note(self, code: CodeType, name: str, value: Any, is_fed: bool) -> None:
        line = 0 if id(code) in self._patched else code.co_firstlineno
        slot = Slot(project_path(code.co_filename) or "", code.co_name, line, name)
        family = next((kind for kind in type(value).__mro__[-2::-1] if kind.__module__ != "abc"), object)
        self.conduct.types[slot].add("bool" if isinstance(value, bool) else family.__name__)
        if is_fed:
            self.conduct.fed.add(slot)


def conduct_of(context: TrialContext, replay: Replay, patched: Collection[CodeType]) -> Conduct:
    """Call it in a fork, with the conditions of the `patched` code watched."""
    tracer = _Tracer(patched, set(context.brief.editable))
    setattr(builtins, TRUTH, tracer.truth)
    with contextlib.ExitStack() as undo:
        undo.callback(sys.settrace, None)
        sys.settrace(tracer.on_call)
        tracer.conduct.passed = context.run(replay, context.first_budget(replay)) is None
    return tracer.conduct
