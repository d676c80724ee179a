"""Gathers the source texts that a result refers to, as its job saw them, and exports the result."""

import contextlib
from pathlib import Path

from pforge.api.history import find_job
from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.orchestrator.journal import Journal
from pforge.proof.diff import decoded
from pforge.records.request import Request
from pforge.records.results import FixResult, Result
from pforge.reflector.exports import render
from pforge.reflector.exports.sources import ResultSources
from pforge.snapshots import git
from pforge.snapshots.tree import Tree
from pforge.storage.store import load


def sources_of(project: Project, result: Result) -> ResultSources:
    store = find_job(project, result.job)[0]
    opened = Journal(store).state(result.job).opened
    assert opened
    files = {file.path: file for file in result.files} if isinstance(result, FixResult) else {}

    def before(path: str) -> str:
        if path in files:
            return text(files[path].before)
        with contextlib.suppress(PForgeError):  # of an old job, only the files of its patch are kept
            return text(Tree.load(store, load(store, Request, opened.request).tree).blob(path))
        return ""

    def text(digest: str | None) -> str:
        return decoded(store.get(digest)) if digest else ""

    folder = project.root.relative_to(git.top_of(project.root) or project.root)
    return ResultSources(result, folder.as_posix(), before, lambda path: text(files[path].after))


def export(project: Project, result: Result, form: str) -> bytes:
    """The result in an output format. The format `diff` is the patch, byte for byte."""
    if form == "diff":
        return Path(result.patch).read_bytes() if isinstance(result, FixResult) and result.patch else b""
    return f"{render(form, sources_of(project, result))}\n".encode()


def write_page(project: Project, result: Result, file: Path | None) -> Path:
    """Write the result's HTML page, by default into the project's cache folder."""
    if file is None:
        file = project.store.path / "pages" / f"{result.job}.html"
        file.parent.mkdir(exist_ok=True)
    file.write_text(render("page", sources_of(project, result)), encoding="utf-8")
    return file
