"""Recognizes an error that comes from an upgrade: the code asks Python or a library for something that is gone."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import traceback
from collections.abc import Collection

from ..code import names
from ..code.standard_library import CALLS, REMOVED_MODULES, RENAMED, SUCCESSORS
from ..config import project_path

NAMED = re.compile(r"(?:cannot import name|has no attribute|No module named) '([\w.]+)'|^`([\w.]+)`")
KEYWORD = re.compile(r"^(\w+)([\w.]*)\(\) got an unexpected keyword argument '(\w+)'")
MEMBER = re.compile(r"^'(\w+)' object has no attribute '(\w+)'")
OTHER_CALL = re.compile(r"`(\w+\.[\w.]+\([^`]*\))`,? (?:replace it with|use) `(\w+\.[\w.]+\([^`]*\))`")
ON_PURPOSE = re.compile(r"(?i)removed|deprecated|moved to|renamed")


def library_of(module: object) -> str:
    """The top-level name of an installed package's module, and else an empty string."""
    top = module.partition(".")[0] if isinstance(module, str) else ""
    file = getattr(sys.modules.get(top), "__dict__", {}).get("__file__") or ""
    return top if "-packages/" in file and not project_path(file) else ""


def refusing_callee(error: BaseException) -> object:
    """The function that does not take a keyword or its value, if the caller's module names it or its class."""
    said, frames = KEYWORD.match(str(error)), [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    advised = OTHER_CALL.search(str(error))
    if not (frames and (advised or (isinstance(error, TypeError) and said))):
        return None
    scopes = [frames[-1].f_globals, *(vars(one) for one in frames[-1].f_globals.values() if inspect.ismodule(one))]
    if not said:
        name = advised[1].partition("(")[0].rpartition(".")[2] if advised else ""
        found = (scope[name] for scope in scopes if name in scope)
        return next((one for one in found if library_of(getattr(one, "__module__", None))), None)
    owner = next((scope[said[1]] for scope in scopes if said[1] in scope), None)
    return inspect.getattr_static(owner, said[2][1:], None) if said[2] else owner


def gone(error: BaseException, library: str) -> str:
    """The name that is gone, or an empty string. `library` is the package that the error comes from, if any."""
    message = str(error)
    if isinstance(error, (DeprecationWarning, PendingDeprecationWarning, FutureWarning)):
        standard = next((name for name in [*SUCCESSORS, *CALLS] if name.rpartition(".")[2] in message), "")
        return standard or (re.split(r"(?<=\w)[ (]", message)[0].strip("`'\"") if library else "")
    if library and (advised := OTHER_CALL.search(message)):
        return advised[1]
    if (callee := refusing_callee(error)) and library:
        with contextlib.suppress(TypeError, ValueError):
            return _unless_a_typo(message.split("'")[1], inspect.signature(callee).parameters)  # type: ignore[arg-type]
    said = NAMED.search(message) if isinstance(error, (AttributeError, ImportError)) else None
    if not said:
        return ""
    name, module = said[1] or said[2], getattr(error, "name", None) if isinstance(error, ImportError) else None
    owner = sys.modules.get(module or "") or getattr(error, "obj", None)
    if library and (inspect.ismodule(owner) or ON_PURPOSE.search(message)):
        return name if ON_PURPOSE.search(message) else _unless_a_typo(name, vars(owner))
    full = f"{module or ''.join(re.findall(r'^module .([a-z0-9.]+)', message))}.{name}"
    is_standard = full in SUCCESSORS or full in CALLS or (module or "").partition(".")[0] in REMOVED_MODULES
    return name if is_standard or (name in RENAMED and name.startswith("assert")) else ""


def _unless_a_typo(name: str, known: Collection[str]) -> str:
    """Nobody mistypes a private name as a public one."""
    meant = (other for other in known if name.startswith("_") or not other.startswith("_"))
    return "" if any(names.distance(name, other) <= 1 for other in meant) else name
