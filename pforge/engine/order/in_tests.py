"""Proposes how a test can put back what it changes: with `monkeypatch` where that reads well, else by a fixture."""

from __future__ import annotations

import ast
import importlib.util
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..code import names
from ..code.project import Project
from ..code.sites import DEFINITIONS, FUNCTIONS, Site, first_line, is_inert, sites_of
from ..code.source import Source
from ..protocol.outcomes import Leak
from ..strategies.edit_context import Piece

IMPORTS = (ast.Import, ast.ImportFrom)


class CleanUp(NamedTuple):
    source: Source
    pieces: Sequence[Piece]
    reason: str


def site_on(source: Source, line: int) -> Site | None:
    found = [site for site in sites_of(source).values() if line in site.lines and not isinstance(site.node, FUNCTIONS)]
    return found[-1] if found else None


def proposals(project: Project, leaks: Sequence[Leak], polluters_file: str) -> Iterator[CleanUp]:
    """The smallest first."""
    for leak in (leak for leak in leaks if leak.frames):
        if not ((source := project.source(leak.frames[-1][0])) and source.tree):
            continue
        if leak.kind == "fixture":
            yield from _narrower_fixture(source, leak)
        elif len(leaks) == 1 and (site := site_on(source, leak.frames[-1][1])):
            yield from _with_monkeypatch(site, leak)
    source = project.source(polluters_file) if polluters_file.endswith(".py") else None
    if source and source.tree and all(leak.restore for leak in leaks):
        yield _restoring_fixture(project, source, leaks, "")
        yield _restoring_fixture(project, source, leaks, "module")  # the change is made once, as in `setUpClass`


def _narrower_fixture(source: Source, leak: Leak) -> Iterator[CleanUp]:
    functions = (node for node in source.nodes if isinstance(node, FUNCTIONS) and first_line(node) == leak.frames[0][1])
    for call in (node for function in functions for node in function.decorator_list if isinstance(node, ast.Call)):
        others = [source.segment(keyword) for keyword in call.keywords if keyword.arg != "scope"]
        if len(others) < len(call.keywords) and not call.args:
            text = source.segment(call.func) + (f"({', '.join(others)})" if others else "")
            yield CleanUp(source, [(*source.span(call), text)], f"make {leak.name} anew for each test")


def _with_monkeypatch(site: Site, leak: Leak) -> Iterator[CleanUp]:
    function, source = site.function, site.source
    if not (function and len(site.functions) == 1 and (call := _as_monkeypatch(site, leak))):
        return
    is_fixture = any(re.search(r"\bfixture\b(?!.*scope)", ast.unparse(node)) for node in function.decorator_list)
    parameters = function.args
    if not (is_fixture or function.name.startswith("test")) or parameters.defaults or parameters.vararg:
        return
    pieces = [(*source.span(site.node), f"monkeypatch.{call}")]
    if "monkeypatch" not in names.parameters_of(function):
        last = parameters.args[-1] if parameters.args else None
        offset = source.span(last)[1] if last else source.text.index("(", source.span(function)[0]) + 1
        gap = f",\n{source.indent(last.lineno)}" if last and last.lineno > function.lineno else ", " if last else ""
        pieces.append((offset, offset, f"{gap}monkeypatch"))
    yield CleanUp(source, pieces, f"have `monkeypatch` put back {leak.name}")


def _as_monkeypatch(site: Site, leak: Leak) -> str:
    """The call of a method of `monkeypatch` that does what the statement does."""
    node, text = site.node, site.source.segment
    target = node.targets[0] if isinstance(node, (ast.Assign, ast.Delete)) and len(node.targets) == 1 else None
    verb, value = ("set", f", {text(node.value)}") if isinstance(node, ast.Assign) else ("del", "")
    if isinstance(target, ast.Subscript) and leak.kind == "variable":
        return f"{verb}env({text(target.slice)}{value})"
    if isinstance(target, ast.Subscript) and (leak.kind == "module" or leak.save.startswith("dict(")):
        return f"{verb}item({text(target.value)}, {text(target.slice)}{value})"
    if isinstance(target, ast.Attribute) and leak.kind.endswith("attribute"):
        is_new = ", raising=False" if leak.kind == "new attribute" else ""
        return f'{verb}attr({text(target.value)}, "{target.attr}"{value}{is_new})'
    call = node.value if isinstance(node, ast.Expr) else None
    if isinstance(call, ast.Call) and call.args and not call.keywords:
        name, first = ast.unparse(call.func), text(call.args[0])
        if name in ("os.chdir", "chdir"):
            return f"chdir({first})"
        if name in ("os.environ.pop", "environ.pop"):
            return f"delenv({first}, raising=False)"
        if name == "sys.path.insert" and first == "0":
            return f"syspath_prepend({text(call.args[-1])})"
    return ""


def _restoring_fixture(project: Project, source: Source, leaks: Sequence[Leak], scope: str) -> CleanUp:
    """A fixture that every test of the file uses. It serves `unittest`'s classes too."""
    assert source.tree
    before, after, imports = [], [], [] if "pytest" in names.globals_of(source) else ["pytest"]
    distinct = list({tuple(leak.restore): leak for leak in leaks}.values())
    for number, leak in enumerate(distinct, 1):
        saved, prefix = f"saved_{number}" if distinct[1:] else "saved", _prefix(project, source, leak.module)
        lines = [f"{saved} = {leak.save}", *(line.replace("{}", saved) for line in leak.restore)]
        if prefix is None:
            imports.append(leak.module)
        else:
            lines = [re.sub(rf"(?<![\w.\"']){re.escape(leak.module)}\.", prefix, line) for line in lines]
        if "time.tzset()" in lines and _prefix(project, source, "time") != "time.":
            imports.append("time")
        before += lines[:1] if leak.save else []
        after += lines[1:]
    name = "restore_" + (re.findall(r"[^\W_]\w*", leaks[0].code.replace("getcwd", "cwd")) or ["state"])[-1].lower()
    while re.search(rf"\b{name}\b", source.text):
        name += "_"
    first = next((node for node in source.tree.body if isinstance(node, DEFINITIONS)), None)
    unit = (first and source.indent(first.body[0].lineno)) or "    "
    options = "autouse=True" + (f', scope="{scope}"' if scope else "")
    body = "".join(f"{unit}{line.replace('    ', unit)}\n" for line in [*before, "yield", *after])
    fixture = f"@pytest.fixture({options})\ndef {name}():\n{body}"
    line = first_line(first) if first else len(source.lines) + 1
    while source.line(line - 1).startswith("#") and line > 2:
        line -= 1
    pieces = [*_imports(project, source, imports), (source.line_start(line), source.line_start(line), f"{fixture}\n\n")]
    what = " and ".join(leak.name for leak in leaks)
    return CleanUp(source, pieces, f"put back {what} after {'the' if scope else 'each of the'} tests of this file")


def _prefix(project: Project, source: Source, module: str) -> str | None:
    """What the file writes before a name of the module. None if it does not import the module itself."""
    if f".{module}".endswith(f".{project.module_name(source.path).rpartition('.')[2]}"):
        return ""
    for node in (node for node in (source.tree.body if source.tree else ()) if isinstance(node, IMPORTS)):
        for alias in node.names:
            if module == (f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name):
                return f"{alias.asname or alias.name}."
    return None


def _imports(project: Project, source: Source, modules: Sequence[str]) -> list[Piece]:
    """Each import goes where isort would put it, since the project's linter judges the clean-up too."""
    assert source.tree
    own = {project.module_name(path).partition(".")[0] for path in project.python_files}

    def rank(module: str, is_from: bool = False) -> tuple[int, bool, str]:
        top = module.partition(".")[0]
        if top in own or not top:
            return 2, is_from, module
        spec = importlib.util.find_spec(top)
        return -1 if top == "__future__" else int(not spec or "-packages" in str(spec.origin)), is_from, module

    def rank_of(node: ast.Import | ast.ImportFrom) -> tuple[int, bool, str]:
        if isinstance(node, ast.Import):
            return rank(node.names[0].name)
        return rank("." * node.level + (node.module or ""), is_from=True)

    body = [node for node in source.tree.body if not is_inert(node)]
    opening = body[: next((index for index, node in enumerate(body) if not isinstance(node, IMPORTS)), len(body))]
    lines = [(rank_of(node), node) for node in opening if isinstance(node, IMPORTS)]
    pieces: dict[int, list[tuple[int, bool, str]]] = {}
    for new in sorted(map(rank, set(modules))):
        pieces.setdefault(sum(known < new for known, _ in lines), []).append(new)
    found = []
    for position, ranks in pieces.items():
        above, below = lines[position - 1] if position else None, lines[position] if lines[position:] else None
        start = source.line_start((above[1].end_lineno or 0) + 1 if above else first_line(body[0]))
        gap = source.text[start : source.line_start(below[1].lineno)] if above and below else ""
        text, group = "", above[0][0] if above else ranks[0][0]
        for section, _, module in ranks:
            text, group = text + "\n" * (section != group) + f"import {module}\n", section
        text += "\n" * (below[0][0] != group) if below else "" if above else "\n\n"
        found.append((start, start if gap.strip() else start + len(gap), text))
    return found
