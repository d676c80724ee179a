"""Hides the git credentials that `actions/checkout` has stored while a project's tests run."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

HEADER = re.compile(rb"(?im)^[ \t]*extraheader[ \t]*=[ \t\"]*authorization:.*\n?")
SSH_KEY = re.compile(rb"(?im)^\s*sshcommand\s*=.* -i \\?\"\$RUNNER_TEMP/([\w-]+)")
DATA_FOLDERS = ("objects", "refs", "logs", "lfs")


def stored_credentials(top: Path) -> dict[Path, bytes]:
    """The files that hold a token or a key, each with its content once that is removed.

    Up to v5 the token is in the settings of each repository and submodule, and from v6 in a file that they include.
    """
    temporary, workspace = Path(os.environ["RUNNER_TEMP"]), Path(os.environ.get("GITHUB_WORKSPACE") or top)
    repositories = {top / ".git", workspace / ".git", *workspace.glob("*/.git"), *workspace.glob("*/*/.git")}
    files = [*temporary.glob("git-credentials-*.config"), *(file for git in repositories for file in _configs(git))]
    found = {}
    for file in files:
        if HEADER.search(text := file.read_bytes()):
            found[file.resolve()] = HEADER.sub(b"", text)
        keys = (temporary / name.decode() for name in SSH_KEY.findall(text))
        found.update((key, b"") for key in keys if key.is_file())
    return found


@contextlib.contextmanager
def credentials_withdrawn(top: Path) -> Iterator[None]:
    """Remove the credentials from disk for the duration, and then restore them for the workflow's later steps."""
    with contextlib.ExitStack() as stack:
        for file, harmless in stored_credentials(top).items():
            stack.callback(file.write_bytes, file.read_bytes())
            file.write_bytes(harmless)
        yield


def _configs(repository: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(repository):
        if "config" in names and "HEAD" in names:
            inner[:] = set(inner).difference(DATA_FOLDERS)
            yield Path(folder, "config")
