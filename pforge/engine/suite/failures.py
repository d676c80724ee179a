"""Turns an exception into the few facts that the search needs, and cuts out pytest's costly formatting."""

from __future__ import annotations

import contextlib
import doctest
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from _pytest.assertion import rewrite
from _pytest.doctest import DoctestItem
from _pytest.nodes import Node

from ..config import project_path
from ..protocol.outcomes import HANG, Failure, Line
from . import assertions, upgrades
from .watchdog import Stalled

LONGEST_TEXT, MOST_CALLS = 4000, 12
RETURNED = 1 << 30  # in a course, it stands past every line


def cut_formatting() -> None:
    """Switch off the formatting of failures in trials, where it costs far more than a typical test."""
    usual = rewrite.get_cache_dir

    def get_cache_dir(file: Path) -> Path:
        return usual(file) / "trials" if project_path(str(file)) else usual(file)

    replacements: list[tuple[object, str, object]] = [
        (rewrite, "rewrite_asserts", assertions.rewrite_asserts),
        (rewrite, "get_cache_dir", get_cache_dir),
        (Node, "_repr_failure_py", lambda *_, **__: "failed"),
        (DoctestItem, "repr_failure", lambda *_, **__: "failed"),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)


def course(error: BaseException) -> list[int]:
    example = getattr(error, "example", None) if type(error).__module__ == "doctest" else None
    error = _unwrap(error)
    lines = [example.lineno] if example else []
    lines += [line for _, line in _frames(error)[:MOST_CALLS]]
    checks = isinstance(error, (AssertionError, doctest.DocTestFailure))
    return [*lines, RETURNED] if checks and lines else lines


def describe(error: BaseException, compared: Sequence[object] = ()) -> Failure:
    """`compared` has the sides of the last comparison that pytest's own rewriting has explained."""
    failure = _describe(_unwrap(error), compared)
    failure.course = [] if failure.random or failure.kind == HANG else course(error)
    return failure


def _describe(error: BaseException, compared: Sequence[object]) -> Failure:
    if isinstance(error, doctest.DocTestFailure):
        example = error.example
        return Failure("DoctestFailure", example.source.strip(), [], [error.got.strip(), example.want.strip()])
    failure = Failure(HANG if isinstance(error, Stalled) else type(error).__name__, _text(str, error), _frames(error))
    with contextlib.suppress(Exception):  # the broken code may be the very `__str__` that is asked
        failure.library = _library(error)
        failure.gone = upgrades.gone(error, failure.library)
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    failure.random = any("hypothesis.core" in module for module in modules)
    if isinstance(error, RuntimeError) and isinstance(error.__cause__, StopIteration):  # adds the generator's line
        failure.frames += _frames(error.__cause__)
    elif isinstance(error, AssertionError):
        failure.compared = [_text(repr, side) for side in _sides(error, compared)]
        failure.rejected = _text(str, error.__context__) if error.__context__ else ""
    elif isinstance(error, ModuleNotFoundError):
        failure.missing = error.name or ""
    elif isinstance(error, SyntaxError) and (path := project_path(error.filename or "<none>")):
        failure.frames.append((path, error.lineno or 1))
    return failure


def _library(error: BaseException) -> str:
    """The package of the last frame, or of the module or class that lacks a name. Empty for an assertion."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    name = frames[-1].f_globals.get("__name__") if frames else None
    if isinstance(error, ImportError):
        name = error.name or name
    elif callee := upgrades.refusing_callee(error):
        name = getattr(callee, "__module__", None)
    elif isinstance(error, AttributeError) and (owner := getattr(error, "obj", None)) is not None:
        kind = type(owner)
        name = vars(owner).get("__name__") if kind is type(sys) else (owner if kind is type else kind).__module__
    top = upgrades.library_of(name)
    return "" if top in ("_pytest", "pytest", "pluggy") or isinstance(error, AssertionError) else top


def _unwrap(error: BaseException) -> BaseException:
    """The project's own exception, from inside those that pytest, doctest and task groups put around it."""
    inner: BaseException | None = None
    if isinstance(error, doctest.UnexpectedException):
        inner = error.exc_info[1]
    elif isinstance(error, pytest.Collector.CollectError) or type(error).__name__ == "ConftestImportFailure":
        inner = error.__cause__
    elif type(error).__name__ == "MultipleDoctestFailures":
        inner = vars(error)["failures"][0]
    elif type(error).__name__.endswith("ExceptionGroup"):
        inner = next(iter(getattr(error, "exceptions", ())), None)
    return _unwrap(inner) if inner else error


def _frames(error: BaseException) -> list[Line]:
    frames = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        if line and (path := project_path(frame.f_code.co_filename)):
            check = assertions.rewritten_at(frame, line)
            frames.append((path, check.lineno if check else line))
    return frames if len(frames) <= 40 else frames[:20] + frames[-20:]


def _sides(error: AssertionError, compared: Sequence[object]) -> Sequence[object]:
    for depth, (frame, line) in enumerate(reversed(list(traceback.walk_tb(error.__traceback__)))):
        if compared and not depth and (check := assertions.rewritten_at(frame, line)):
            return compared if assertions.is_equality(check.test) else []
        own = ["first", "second"] if frame.f_code.co_name == "assertEqual" else []
        for names in (assertions.SIDES, own or assertions.compared_by_helper(frame, line)):
            if names and all(name in frame.f_locals for name in names):
                return [frame.f_locals[name] for name in names]
    return []


def _text(convert: Any, value: object) -> str:
    try:
        return str(convert(value))[:LONGEST_TEXT].encode(errors="backslashreplace").decode()
    except Exception:  # the broken code may be the very `__repr__` that is asked
        return f"<{type(value).__name__}>"
