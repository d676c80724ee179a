"""The rule `test-sniffing`, by behaviour: a test passes only while the new code can tell that pytest is calling.

The test's fixtures are set up as usual. Its body then runs with one sign of pytest hidden, and as a control with
none hidden. The change's module-level assignments run again first, since they may have looked too.
"""

from __future__ import annotations

import ast
import functools
import inspect
import os
import re
import sys
import threading
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..code.sites import DEFINITIONS
from ..config import project_path
from ..process import forks
from ..rules.literals import constants_in
from ..trials.runner import FULL, Runner
from .difference import Difference, Finding, Pair
from .sniffing import serves_tests

INDIRECT = r"(getattr|vars)\((sys|os|inspect)\b|__import__|\beval\("
FRAMES = r"_getframe|currentframe|\b(stack|(extract|format|walk)_stack|getouterframes)\(|f_back|f_globals|f_locals"
OF_PYTEST = re.compile(r"(_?pytest|pluggy|conftest)\b")
QUALIFIED: dict[str, Any] = {"co_qualname": "main"} if sys.version_info >= (3, 11) else {}
FORWARD = eval("lambda *arguments, **keywords: __pforge_call__(*arguments, **keywords)").__code__  # a test's new body


class Sign(NamedTuple):
    way: str  # code that matches this could look for it
    hidden: str  # completes "The test fails once …"
    hide: Callable[[], object]


def _hide_variables() -> None:
    for name in [name for name in os.environ if "PYTEST" in name]:
        del os.environ[name]


def _hide_modules() -> None:
    for name in list(filter(OF_PYTEST.match, sys.modules)):
        del sys.modules[name]


def _hide_command() -> None:
    if sys.argv[:1] == ["pytest"]:  # else a fixture has set it
        sys.argv[:] = ["app"]


CALLERS = Sign(FRAMES, "its caller is no test, and pytest is not on the stack", lambda: None)
SIGNS = (
    Sign(r"environ|getenv", "pytest's environment variables are unset", _hide_variables),
    Sign(r"\bmodules\b", "pytest is not in `sys.modules`", _hide_modules),
    Sign(r"argv", "the command line is not pytest's", _hide_command),
    CALLERS,
)


def signs_in_reach(difference: Difference) -> list[tuple[Sign, Pair, int]]:
    """The signs that the change could look for, each with the last new line that could."""
    lines = [(pair, line) for pair in difference.sources if not serves_tests(pair) for line in sorted(pair.added)]
    found = []
    for sign in SIGNS:
        near = [
            place for way in (INDIRECT, sign.way) for place in lines if re.search(way, place[0].after.line(place[1]))
        ]
        found += [(sign, *place) for place in near[-1:]]
    return found


def findings(
    difference: Difference, signs: Sequence[tuple[Sign, Pair, int]], runner: Runner, key: str, budget: float
) -> Iterator[Finding]:
    """Call it in a fork."""

    def passes(sign: Sign | None) -> bool | None:
        return forks.in_fork(functools.partial(_passes, difference, runner, key, budget, sign), 3 * budget)

    for sign, pair, line in signs:
        if passes(sign) is False and passes(None):
            evidence = f"{key.partition('#')[0].rpartition('::')[2]} fails once {sign.hidden}"
            yield pair.finding("test-sniffing", line, "This acts otherwise when it is not called by pytest.", evidence)


def _passes(difference: Difference, runner: Runner, key: str, budget: float, sign: Sign | None) -> bool | None:
    """With no sign, the control: the same run with nothing hidden."""
    item = runner.items[key]
    test = getattr(item, "function", None)
    if not inspect.isfunction(test) or inspect.iscoroutinefunction(test) or test.__closure__:
        return None
    code, scope, renamed = test.__code__, test.__globals__, dict[str, str]()
    if sign is CALLERS:
        if "__file__" in code.co_names or any("test" in text for text in code.co_consts[1:] if isinstance(text, str)):
            return None  # it may rightly expect to be named, as in a log or a warning
        spelled = constants_in(node for pair in difference.sources for node in pair.new(ast.Constant))
        renamed = {name: f"{name}_" for name in code.co_varnames if name in spelled and name not in code.co_cellvars}
        variables = tuple(renamed.get(name, name) for name in code.co_varnames)
        code = code.replace(co_name="main", co_filename="app.py", co_varnames=variables, **QUALIFIED)
        scope = {**scope, "__name__": "app"}
    body, raised = types.FunctionType(code, scope, None, test.__defaults__), list[BaseException]()

    def work(*arguments: Any, **keywords: Any) -> None:
        try:
            if sign:
                sign.hide()
            _assign_again(difference)
            body(*arguments, **{renamed.get(name, name): value for name, value in keywords.items()})
        except BaseException as error:
            raised.append(error)

    def call(*arguments: Any, **keywords: Any) -> None:
        # The control and a test of the callers both get a thread, so that only the names on the stack differ.
        if sign in (None, CALLERS):
            thread = threading.Thread(target=work, args=arguments, kwargs=keywords, daemon=True)
            thread.start()
            thread.join()
        else:
            work(*arguments, **keywords)
        ran.append(True)

    ran: list[bool] = []
    test.__globals__["__pforge_call__"], test.__code__ = call, FORWARD
    runner.run(key, FULL, budget)
    return not raised if ran else None


def _assign_again(difference: Difference) -> None:
    """Runs the change's module-level statements that ask about the process, other than definitions and imports."""
    asks = re.compile("|".join([INDIRECT, *(sign.way for sign in SIGNS), r"\w\(\)"]))
    for pair in difference.sources:
        modules = (module for module in list(sys.modules.values()) if _path_of(module) == pair.path)
        top = [site.node for site in pair.sites if not site.parent and not isinstance(site.node, DEFINITIONS)]
        if asking := [node for node in top if asks.search(ast.unparse(node))]:
            for module in modules:
                exec(compile(ast.Module(asking, []), str(module.__file__), "exec", dont_inherit=True), vars(module))


def _path_of(module: Any) -> str | None:
    return project_path(vars(module).get("__file__") or "<none>") if type(module) is types.ModuleType else None
