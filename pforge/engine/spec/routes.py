"""The operations that a web application serves, read from its own table of routes."""

from __future__ import annotations

import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

from ..code.project import Project
from ..process import forks
from ..protocol import replies

MAKERS = r"(?:\w+\.)*(?:Flask|Quart|FastAPI|Starlette|Application)\("
APPLICATION = re.compile(rf"(?m)^(?:(\w+)(?::.*)? = (?:{MAKERS}|create_app\()|def (create_app)\(\s*(?:\)|\w+\s*[=:]))")


def served(project: Project, named: str | None, sources: list[str], seconds: float) -> replies.Routes | None:
    """The operations, or the error that keeps them from being known. None if time has run out."""
    if not (target := named or _find(project, sources)):
        return {"operations": [], "error": "no application was found; name it under `app` in [tool.pforge]"}

    def read() -> replies.Routes:
        module, _, name = target.removesuffix("()").partition(":")
        try:
            application = getattr(importlib.import_module(module), name or "app")
            operations = _operations(application() if inspect.isfunction(application) else application)
            return {"operations": sorted(set(operations)), "error": ""}
        except BaseException as error:
            return {"operations": [], "error": f"{target} cannot be loaded: {type(error).__name__}: {error}"[:300]}

    return forks.in_fork(read, seconds)


def _find(project: Project, sources: list[str]) -> str:
    for path in sorted(sources, key=lambda path: (path.count("/"), path)):
        if (source := project.source(path)) and (found := APPLICATION.search(source.text)):
            return f"{project.module_name(path)}:{found[1] or found[2]}"
    return ""


def _operations(application: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    if hasattr(application, "url_map"):  # Flask and Quart
        for rule in application.url_map.iter_rules():
            yield from ((method, rule.rule) for method in rule.methods if not rule.endpoint.endswith("static"))
    elif hasattr(application, "openapi"):  # FastAPI
        yield from ((verb.upper(), path) for path, item in application.openapi()["paths"].items() for verb in item)
    elif hasattr(application, "routes"):  # Starlette
        for route in application.routes:
            if getattr(route, "routes", None):
                yield from _operations(route, prefix + route.path)
            yield from ((method, prefix + route.path) for method in getattr(route, "methods", None) or ())
    else:  # aiohttp
        yield from ((route.method, route.resource.canonical) for route in application.router.routes())
