"""Finds the files that are far from the project's style, and the formatter that brings each back."""

import re
from collections.abc import Iterator

from pforge.records.pieces import Piece
from pforge.sandbox.client import Engine
from pforge.sandbox.workspace import Workspace
from pforge.tidy.style import FAR, Style
from pforge.validation.patch_check import seconds_until
from pforge.validation.tools import configured, ruff_command

NOT_OURS = re.compile(r"(^|/)(_?vendor(ed)?|third_party|migrations|_version\.py)(/|$)")


def find(workspace: Workspace, tree: str, paths: list[str], deadline: float | None) -> list[Piece]:
    """A piece's share of H_style grows with its distance."""
    pieces = []
    with workspace.engine(tree) as engine:
        ours = [path for path in paths if not NOT_OURS.search(path)]
        files = engine.habits(tree=tree, seconds=seconds_until(deadline), paths=ours)
        style = Style(files)
        for path in files:
            if not (found := style.deviation(path)).is_misfit:
                continue
            formatter: list[str] = []
            for command in _formatters(workspace, tree, engine, style) if found.habits.keys() != {"camel"} else ():
                words = runnable(command, engine)
                after = engine.format(tree=tree, seconds=seconds_until(deadline), path=path, command=words)
                if after and after["style"] and style.deviation(path, after["style"]).habits.keys() <= {"camel"}:
                    formatter = command
                    break
            pieces.append(
                Piece(
                    kind="misfit",
                    path=path,
                    line=1,
                    name=path,
                    evidence="; ".join(found.habits.values()),
                    size=len(files[path]["widths"]),
                    doubt="" if formatter else "no formatter brings it into line",
                    formatter=formatter,
                    disorder=(1 - FAR / found.distance) / len(files),
                )
            )
    return pieces


def runnable(command: list[str], engine: Engine) -> list[str]:
    """The command line for this engine. A piece names only the tool, since engines may be on different machines."""
    python = engine.confinement.placement.python
    tool = ruff_command(python, engine.versions["packages"]) if command[0] == "ruff" else [python, "-m", command[0]]
    return [*tool, *command[1:]]


def _formatters(workspace: Workspace, digest: str, engine: Engine, style: Style) -> Iterator[list[str]]:
    """The formatter commands to try, with the project's own first."""
    tree = workspace.tree(digest)
    names = (path for path in ("pyproject.toml", "ruff.toml", ".ruff.toml") if path in tree.files())
    texts: dict[str, str] = {path: workspace.read(tree, path).decode("utf-8-sig", "replace") for path in names}
    if "black" in engine.versions["packages"] and "[tool.black" in texts.get("pyproject.toml", ""):
        yield ["black", "--quiet", "--no-cache"]
    if "ruff" in configured(texts):
        yield ["ruff", "format", "--no-cache"]
    yield ["ruff", "format", "--no-cache", *style.formatter_options()]
