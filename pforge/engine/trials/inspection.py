"""Looks inside a failing test for a model: at its variables, and at what the model's own code prints there."""

from __future__ import annotations

import ast
import contextlib
import functools
import io
import os
import reprlib
import sys
import traceback
from collections.abc import Collection, Mapping
from types import FrameType
from typing import Any

from ..code.project import Project
from ..code.sites import site_at
from ..config import project_path
from ..process import forks
from ..protocol import requests
from ..protocol.outcomes import ADDRESS, Outcome
from .routing import find_routes
from .trial_context import TrialContext

MOST_VARIABLES, LONGEST_OUTPUT = 12, 3000
STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
_brief_repr = reprlib.Repr()
_brief_repr.maxstring, _brief_repr.maxother, _brief_repr.maxlevel = 200, 120, 3


def live_values(context: TrialContext, project: Project, request: requests.ModelContext) -> list[dict[str, str]]:
    """The variables of each test as it fails. Then, for each suspect, those on the failing test's last arrival."""

    def of_test(key: str) -> dict[str, str]:
        frame = _frame_after(context, context.brief.tests[key])
        return _shown(frame.f_locals if frame else {})

    def at_suspect(suspect: requests.Probe) -> dict[str, str]:
        context.enter_fork()
        source, test = project.source(suspect["path"]), context.brief.tests[suspect["probe"]]
        assert source
        site = site_at(source, suspect["line"], suspect["column"])
        routed = (find_routes(context, replay, [site]) for replay in context.possible_replays(test))
        found = next(filter(None, routed), None)
        return _shown(next(iter(found[site][1].arrivals), {}) if found else {})

    looks = [functools.partial(of_test, key) for key in request["tests"]]
    looks += [functools.partial(at_suspect, suspect) for suspect in request["suspects"]]
    deadline = forks.now() + request["seconds"]
    return [forks.in_fork(look, deadline - forks.now()) or {} for look in looks]


def evaluate(context: TrialContext, _project: Project, request: requests.Evaluate) -> str | None:
    """What the code prints and gives, with the names that the test has at its end. None if it does not end in time."""

    def work() -> str:
        frame, output = _frame_after(context, context.brief.tests[request["test"]]), io.StringIO()
        _hide(set(request["hidden"]))
        with contextlib.redirect_stdout(output):
            try:
                _execute(request["code"], {**frame.f_globals, **frame.f_locals} if frame else {})
            except BaseException as error:
                print("".join(traceback.format_exception_only(type(error), error)))
        text = ADDRESS.sub("", output.getvalue())
        return text if len(text) <= LONGEST_OUTPUT else f"{text[:LONGEST_OUTPUT]}\n[cut short]"

    return forks.in_fork(work, request["seconds"])


def _execute(code: str, names: dict[str, Any]) -> None:
    """Prints the value of each expression, as a prompt does, and calls each test that the code defines."""
    for statement in ast.parse(code).body:
        if not isinstance(statement, ast.Expr):
            exec(compile(ast.Module([statement], []), "<model>", "exec"), names)
        elif (value := eval(compile(ast.Expression(statement.value), "<model>", "eval"), names)) is not None:
            print(repr(value))
        if isinstance(statement, ast.FunctionDef) and statement.name.startswith("test"):
            names[statement.name]()
            print(f"{statement.name} passes")


def _frame_after(context: TrialContext, test: Outcome) -> FrameType | None:
    """Runs the test. Its frame keeps its variables, whether it passes or fails. Call it in a fork."""
    context.enter_fork()
    name, frames = test.key.rpartition("::")[2].partition("#")[0], []

    def on_call(frame: FrameType, _event: str, _argument: Any) -> None:
        if frame.f_code.co_name == name:
            frames.append(frame)
            sys.settrace(None)

    for replay in context.possible_replays(test)[-1:]:
        sys.settrace(on_call)
        context.run(replay, context.first_budget(replay))
        sys.settrace(None)
    return frames[0] if frames else None


def _hide(paths: Collection[str]) -> None:
    """Keeps a model's code from printing an ignored file. The project may still import one."""

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event in STARTS_A_PROGRAM:
            raise PermissionError("a program cannot be started here")
        is_named = event == "open" and not isinstance(arguments[0], int)
        is_hidden = is_named and project_path(os.path.abspath(os.fsdecode(arguments[0]))) in paths
        if is_hidden and "importlib" not in sys._getframe(1).f_code.co_filename:
            raise PermissionError("git ignores this file, so it is not shown")

    sys.addaudithook(refuse)


def _shown(variables: Mapping[str, Any]) -> dict[str, str]:
    """Without the values that say nothing, such as `<Parser object>`."""
    texts = {name: _brief_repr.repr(value) for name, value in variables.items() if name.isidentifier()}
    telling = [(name, text) for name, text in texts.items() if not (text.startswith("<") and ADDRESS.search(text))]
    return dict(telling[:MOST_VARIABLES])
