"""Commits a patch to a new local branch. The working tree, the index and HEAD stay as they are."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pforge.errors import PForgeError
from pforge.records.results import ChangedFile
from pforge.snapshots import git
from pforge.storage.store import Store

# Settings that would make git treat the scratch index as it treats the user's own.
PLAIN_INDEX = ("-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")


def parent_for(root: Path, ref: str | None) -> str:
    """The commit that the job was given, if this repository has it. Otherwise HEAD."""
    if not git.answers(root):
        raise PForgeError(f"{root} is not in a git repository.", "Leave out --branch to write the patch to the files.")
    if not (parent := (ref and git.commit_of(root, ref)) or git.commit_of(root, "HEAD")):
        raise PForgeError("The repository has no commit for a branch to start from.", "Commit the project first.")
    return parent


def commit(root: Path, store: Store, files: Sequence[ChangedFile], parent: str, name: str, message: str) -> str:
    """Returns the new commit."""
    _check_name(root, name)
    tracked, entries = git.files_at(root, parent), []
    prefix = _git(root, "rev-parse", "--show-prefix")  # from the top of the repository to the project
    for file in files:
        hashing = ["hash-object", "--stdin", f"--path={file.path}"]  # with that path's line ends and filters
        mode, blob = tracked.get(file.path, ("100644", ""))
        before = store.get(file.before) if file.before else b""
        as_it_is = _git(root, "hash-object", "--stdin", "--no-filters", given=before) == blob
        is_the_same = (as_it_is or _git(root, *hashing, given=before) == blob) if file.before else not blob
        if not is_the_same:
            cause = f"The patch was proven on a version of {file.path} that the commit {parent[:8]} does not have."
            raise PForgeError(cause, "Commit that version or check it out, or run `pforge fix` again.")
        if file.after is None:
            entries.append(f"0 {blob}\t{prefix}{file.path}\0")  # mode 0 removes the path
        else:
            hashing = hashing[:2] if as_it_is else hashing
            entries.append(f"{mode} {_git(root, *hashing, '-w', given=store.get(file.after))}\t{prefix}{file.path}\0")
    with tempfile.TemporaryDirectory(prefix="pforge-branch-") as scratch:
        index = f"{scratch}/index"
        _git(root, "read-tree", parent, index=index)
        _git(root, "update-index", "-z", "--index-info", given=os.fsencode("".join(entries)), index=index)
        tree = _git(root, "write-tree", index=index)
    made = _git(root, "commit-tree", tree, "-p", parent, given=message.encode(errors="replace"))
    _git(root, "update-ref", "-m", "pforge approve", f"refs/heads/{name}", made, "")  # only if there is no such ref
    return made


def _check_name(root: Path, name: str) -> None:
    refusal = PForgeError(f"{name!r} cannot be a branch's name.", "Use a name such as fix/fares.")
    if name.startswith("-") or name in ("HEAD", "@"):
        raise refusal
    try:
        _git(root, "check-ref-format", f"refs/heads/{name}")
    except PForgeError:
        raise refusal from None
    if git.commit_of(root, f"refs/heads/{name}"):
        raise PForgeError(f"The branch {name} exists already.", "Name a new one.")


def _git(root: Path, *arguments: str, given: bytes = b"", index: str = "") -> str:
    # As in `git.py`: a git hook's GIT_DIR would make git take `root` for the top of the repository.
    variables = {name: value for name, value in os.environ.items() if name != "GIT_DIR"}
    variables |= {"GIT_INDEX_FILE": index} if index else {}
    done = subprocess.run(["git", *PLAIN_INDEX, *arguments], cwd=root, env=variables, input=given, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("fatal: ").rstrip(".")
        remedy = "Check git's user.name and user.email." if arguments[0] == "commit-tree" else ""
        raise PForgeError(f"No branch was made, since git refuses: {said}.", remedy)
    return os.fsdecode(done.stdout).removesuffix("\n")
