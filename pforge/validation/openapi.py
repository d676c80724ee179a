"""An OpenAPI document has to be valid, and to list the very operations that the application serves."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from pforge.validation.flaws import Asker, Check, Flaw, Unusable

DOCUMENT = re.compile(r"([^/]+/)?(openapi|swagger)\.(json|ya?ml)")
METHODS = ("GET", "PUT", "POST", "DELETE", "PATCH")  # frameworks add HEAD and OPTIONS by themselves
PARAMETER = re.compile(r"\{[^}]*\}|<[^>]*>")
MOST_ERRORS = 50


def checks(
    ask: Asker, read: Callable[[str, str], bytes], path: str, is_changed: bool, app: str | None, sources: list[str]
) -> Iterator[Check]:
    def validity(tree: str) -> list[Flaw]:
        return [Flaw(text, path, 1, text) for text in _errors(read(tree, path))]

    def agreement(tree: str) -> list[Flaw]:
        answer = ask.routes(tree, app, sources)
        if answer["error"]:
            raise Unusable(answer["error"])
        try:
            document = _parsed(read(tree, path))
        except ValueError as error:
            raise Unusable(str(error)) from None
        base = urlsplit(_base(document)).path.rstrip("/")
        routes = _table(document.get("paths")).items()
        listed = _shapes([(str(method).upper(), str(route)) for route, item in routes for method in _table(item)], base)
        served = _shapes(answer["operations"], base)
        texts = [f"{listed[shape]} is documented and not served" for shape in listed if shape not in served]
        texts += [f"{served[shape]} is served and not documented" for shape in served if shape not in listed]
        return [Flaw(PARAMETER.sub("", text), path, 1, text) for text in texts]

    if is_changed:
        yield Check("openapi", f"the validity of {path}", validity, steady=True)
    yield Check("openapi", path, agreement, steady=True)


def _shapes(operations: Sequence[Sequence[str]], base: str) -> dict[tuple[str, str], str]:
    """Key each operation by its method and its path, without parameter names and without the server's prefix."""
    shapes = {}
    for method, path in operations:
        if method in METHODS:
            relative = path.removeprefix(base) if path.startswith(f"{base}/") else path
            shapes[method, PARAMETER.sub("{}", relative)] = f"{method} {path}"
    return shapes


def _base(document: dict[str, Any]) -> str:
    servers = document.get("servers")
    first = _table(servers[0]) if isinstance(servers, list) and servers else {}
    return str(first.get("url") or document.get("basePath") or "").replace("[", "").replace("]", "")


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _parsed(data: bytes) -> dict[str, Any]:
    import yaml

    try:
        is_json = data.decode(json.detect_encoding(data)).lstrip().startswith("{")
        return _table(json.loads(data if is_json else json.dumps(yaml.safe_load(data), default=str)))
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"it cannot be read: {' '.join(str(error).split())[:200]}") from None


def _errors(data: bytes) -> list[str]:
    from openapi_spec_validator.shortcuts import get_validator_cls

    try:
        document = _parsed(data)
        if re.search(r'"\$ref": "(?!#)', json.dumps(document)):  # the validator would fetch it
            raise Unusable("it refers to other documents")
        errors = islice(get_validator_cls(document)(document).iter_errors(), MOST_ERRORS)
        return [f"it is not valid: {error.message[:200]}" for error in errors]
    except Unusable:
        raise
    except Exception as error:  # the validator raises many kinds, for a reference that leads nowhere among others
        return [f"it is not valid: {str(error)[:200] or 'it names no version of OpenAPI'}"] if data else []
