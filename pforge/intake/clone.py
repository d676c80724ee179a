"""Fetches a project from git."""

import contextlib
import re
from pathlib import Path

from pforge.errors import PForgeError
from pforge.recovery.tools import run_tool

URL = re.compile(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:")
ACCESS = "Check the address, and that the worker's git can read it without asking for a password."


def is_url(project: str) -> bool:
    return bool(URL.match(project))


def clone(source: str, ref: str | None, parent: Path) -> tuple[Path, str]:
    """Returns the new folder, and the commit that is checked out there."""
    name = re.split(r"[/:]", source.rstrip("/").removesuffix("/.git"))[-1].removesuffix(".git")
    folder = parent / (name.strip(".") or "project")
    failure = f"{source} cannot be cloned"
    run_tool(["git", "clone", "-q", "--no-checkout", "--", source, folder], parent, failure, ACCESS)
    commit = _commit(folder, source, ref or "HEAD")
    run_tool(["git", "checkout", "-q", "--detach", commit], folder, f"{commit} cannot be checked out", ACCESS)
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/exclude").write_text("*\n")  # what a build adds is no part of the tree that a proof names
    return folder, commit


def remote_head(url: str) -> str:
    return run_tool(["git", "ls-remote", "--", url, "HEAD"], Path("/"), f"{url} cannot be reached", ACCESS, 60)


def _commit(folder: Path, source: str, ref: str) -> str:
    def git(*arguments: str) -> str:
        remedy = "`ref` takes a branch, a tag or a commit."
        return run_tool(["git", *arguments], folder, f"{source} has no ref {ref!r}", remedy).strip()

    def resolve(name: str) -> str:
        return git("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")

    for name in (ref, f"origin/{ref}"):
        with contextlib.suppress(PForgeError):
            return resolve(name)
    git("fetch", "-q", "--", "origin", ref)  # a clone leaves out such refs as a pull request's
    return resolve("FETCH_HEAD")
