"""Tells an endless loop from a slow one, by watching some of its turns.

A `while` loop is endless if each of its ways out is shut: the values that decide it keep coming round again, or it
compares two numbers that are moving apart. Whatever waits, reads a clock or draws random numbers may yet end.
"""

from __future__ import annotations

import ast
import contextlib
import resource
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ..config import project_path
from ..process import forks
from .assertions import syntax_of
from .fingerprints import fingerprint

TURNS, FEWEST_TURNS, WINDOW_SECONDS = 400, 16, 0.3
UNFORESEEABLE = {"time", "monotonic", "perf_counter", "process_time", "now", "utcnow", "random", "urandom", "secrets"}
LOOPS = (ast.While, ast.For, ast.AsyncFor)
HEADERS = {ast.If: "test", ast.While: "test", ast.For: "iter", ast.AsyncFor: "iter"}
PURE = (ast.Name, ast.Attribute, ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.expr_context)


class Inspection:
    """Created in a signal handler, it traces the running test briefly, and calls `on_endless` if a loop is endless."""

    def __init__(self, frame: FrameType | None, on_endless: Callable[[], None]) -> None:
        self._on_endless, self._earlier = on_endless, sys.gettrace()
        self._end, self._waits = forks.now() + WINDOW_SECONDS, _waits()
        self._positions: dict[FrameType, tuple[int, int]] = {}  # each frame's last instruction and line
        self._loops: dict[FrameType, dict[ast.While, Loop]] = {}
        self._is_foreseeable = threading.active_count() == 1
        for caller, _ in traceback.walk_stack(frame):
            caller.f_trace = self._on_call(caller)
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, *_: object) -> Any:
        if not project_path(frame.f_code.co_filename):
            return None
        self._is_foreseeable &= UNFORESEEABLE.isdisjoint(frame.f_code.co_names)
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, _argument: object) -> Any:
        if event != "line" or not self._end:
            return None
        line = frame.f_lineno
        instruction, last_line = self._positions.get(frame, (-1, line))
        self._positions[frame] = frame.f_lasti, line
        running = self._loops.get(frame, {})
        loops = self._loops[frame] = {node: loop for node, loop in running.items() if _holds(node, line)}
        has_jumped_back = frame.f_lasti <= instruction
        if has_jumped_back and isinstance(node := _innermost(frame, line, last_line), ast.While):
            loop = loops[node] = loops.get(node) or Loop(node)
            loop.note_turn(frame)
            if loop.turns >= TURNS or forks.now() > self._end:
                self._judge(loop)
                del loops[node]
        elif forks.now() > self._end + WINDOW_SECONDS / 3:
            self._finish()
        return self._on_line

    def _judge(self, loop: Loop) -> None:
        is_busy = _waits() - self._waits < loop.turns / 2
        if self._is_foreseeable and is_busy and loop.turns >= FEWEST_TURNS and loop.is_endless():
            self._finish()
            self._on_endless()
        elif forks.now() > self._end:
            self._finish()

    def _finish(self) -> None:
        self._end = 0.0
        self._positions.clear()
        self._loops.clear()
        sys.settrace(self._earlier)


class Loop:
    """One run of a `while` loop, with the values on which its ways out depend at each turn."""

    def __init__(self, node: ast.While) -> None:
        self.turns = 0
        tests = _alternatives(node.test)
        leaving = [test for statement in node.body for test in _guards_of_exits(statement)]
        self._exits = [Exit(node, test) for test in [*tests, *leaving] if not isinstance(test, ast.Constant)]
        self._exits = self._exits or [Exit(node, node)]  # only an exception can end it, and anything may raise one

    def note_turn(self, frame: FrameType) -> None:
        self.turns += 1
        names = {**frame.f_globals, **frame.f_locals}
        for way_out in self._exits:
            way_out.note(names)

    def is_endless(self) -> bool:
        return all(way_out.repeats() or way_out.recedes() for way_out in self._exits)


class Exit:
    def __init__(self, loop: ast.While, test: ast.AST) -> None:
        self._inputs = sorted(_influences(loop, _reads(test)))
        self._states: list[object] = []
        self._gaps: list[float] = []
        self._gap = None if _wraps_around(loop, test, self._inputs) else _gap_of(test)

    def note(self, names: dict[str, Any]) -> None:
        self._states.append(tuple(fingerprint(_value(name, names)) for name in self._inputs))
        with contextlib.suppress(Exception):
            if self._gap and type(gap := eval(self._gap, names)) in (int, float):
                self._gaps.append(abs(gap))

    def repeats(self) -> bool:
        half = len(self._states) // 2
        return set(self._states[half:]) <= set(self._states[:half])

    def recedes(self) -> bool:
        gaps = self._gaps
        return len(gaps) == len(self._states) and gaps == sorted(gaps) and gaps[0] < gaps[len(gaps) // 2] < gaps[-1]


def _waits() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def _holds(node: Any, line: int) -> bool:
    return bool(node.lineno <= line <= node.end_lineno)


def _innermost(frame: FrameType, *lines: int) -> ast.AST | None:
    loops = syntax_of(frame.f_code.co_filename, LOOPS)
    in_function = (
        node for node in loops if node.lineno >= frame.f_code.co_firstlineno and frame.f_code.co_name[0] != "<"
    )
    candidates = loops if frame.f_code.co_name == "<module>" else in_function
    around = [node for node in candidates if all(_holds(node, line) for line in lines)]
    return max(around, key=lambda node: node.lineno, default=None)


def _alternatives(test: ast.expr) -> list[ast.expr]:
    return (
        [operand for value in test.values for operand in _alternatives(value)]
        if isinstance(test, ast.BoolOp)
        else [test]
    )


def _guards_of_exits(node: ast.AST) -> Iterator[ast.AST]:
    """The conditions under which a statement leaves its loop. Where there is none to name, the statement itself."""
    if not any(isinstance(part, (ast.Break, ast.Return, ast.Raise)) for part in ast.walk(node)):
        return
    if isinstance(node, ast.If):
        yield from _alternatives(node.test)
        for inner in [*node.body, *node.orelse]:
            yield from _guards_of_exits(inner) if hasattr(inner, "body") else ()
    else:
        yield node


def _wraps_around(loop: ast.While, test: ast.AST, inputs: list[str]) -> bool:
    """Whether a remainder or a mask is at work: numbers that are moving apart can then meet again."""
    steps = [node for node in ast.walk(loop) if isinstance(node, (ast.Assign, ast.AugAssign))]
    deciding = [test, *(node for node in steps if not set(_changes(node)).isdisjoint(inputs))]
    return any(isinstance(part, (ast.Mod, ast.BitAnd)) for node in deciding for part in ast.walk(node))


def _gap_of(test: ast.AST) -> Any:
    """Code for the difference between the sides of a comparison, if working that out changes nothing."""
    if isinstance(test, ast.Name):
        return compile(f"{test.id} - 0", "<loop>", "eval")
    if not isinstance(test, ast.Compare) or len(test.ops) > 1:
        return None
    sides = [test.left, test.comparators[0]]
    parts = (part for side in sides for part in ast.walk(side))
    if all(isinstance(part, PURE) or _dotted(getattr(part, "func", None)) == "len" for part in parts):
        return compile("({}) - ({})".format(*map(ast.unparse, sides)), "<loop>", "eval")
    return None


def _influences(loop: ast.While, names: set[str]) -> set[str]:
    """These names, and all that flows into them within the loop."""
    statements = [node for node in ast.walk(loop) if isinstance(node, ast.stmt) and node is not loop]
    while True:
        known = len(names)
        for node in statements:
            if any(_overlap(changed, name) for changed in _changes(node) for name in names):
                names |= _reads(getattr(node, HEADERS[type(node)]) if type(node) in HEADERS else node)
        if len(names) == known:
            return names


def _reads(node: ast.AST) -> set[str]:
    """Names such as `self.position`. Calling a method reads its whole object."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return set().union(*map(_reads, [node.func.value, *node.args, *node.keywords]))
    name = _dotted(node)
    return {name} if name else set().union(*map(_reads, ast.iter_child_nodes(node)))


def _changes(node: ast.AST) -> Iterator[str]:
    for part in ast.walk(node):
        if isinstance(getattr(part, "ctx", None), (ast.Store, ast.Del)):
            yield _dotted(part.value if isinstance(part, ast.Subscript) else part)
        elif isinstance(part, ast.Call) and isinstance(part.func, ast.Attribute):
            yield _dotted(part.func.value)


def _dotted(node: object) -> str:
    if isinstance(node, ast.Attribute) and (owner := _dotted(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _overlap(first: str, second: str) -> bool:
    return f"{first}.".startswith(f"{second}.") or f"{second}.".startswith(f"{first}.")


def _value(name: str, names: dict[str, Any]) -> object:
    """Look up a dotted name without running a property. At a property, return the object that has it."""
    first, *attributes = name.split(".")
    value = names.get(first)
    for attribute in attributes:
        try:
            value = object.__getattribute__(value, "__dict__")[attribute]
        except (AttributeError, KeyError):
            break
    return value
