"""A result as a document for other programs. Each format is a module with a `render`."""

import importlib

from pforge.reflector.exports.exhibit import Exhibit


def render(name: str, exhibit: Exhibit) -> str:
    document: str = importlib.import_module(f"{__name__}.{name}").render(exhibit)
    return document
