"""The output formats for other programs.

To add one, write a module here with `render(sources: ResultSources) -> str` (`github.py` is the shortest), and put its
name in `ExportFormat`. Every command that prints a job's result then accepts it as `--output-format`.
"""

import importlib
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # `pforge --help` imports this module, and must stay quick
    from pforge.reflector.exports.sources import ResultSources

ExportFormat = Literal["sarif", "junit", "github", "markdown"]  # `page.py` is reached through `show --html` instead


def render(name: str, sources: "ResultSources") -> str:
    return str(importlib.import_module(f"{__name__}.{name}").render(sources))
