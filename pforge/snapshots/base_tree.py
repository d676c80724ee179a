"""The tree of the commit that a review compares the user's files with."""

import re
from pathlib import Path, PurePosixPath

from pforge.errors import PForgeError
from pforge.snapshots import git
from pforge.snapshots.snapshot import CACHES
from pforge.snapshots.tree import Entry, Tree
from pforge.storage.store import Sink

# pytest heeds these whether git ignores them or not.
STEERS_TESTS = re.compile(r"(.*/)?(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|(site|user)customize\.py)")
DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk")


def find_base(root: Path, ref: str | None) -> str:
    """The commit to compare with: by default, where HEAD has left the default branch."""
    if not git.commit_of(root, "HEAD"):
        why = "has no commit yet" if git.answers(root) else "is not in a git repository"
        raise PForgeError(f"{root} {why}, so there is no base to compare it with.", "Commit the base.")
    if ref and not git.commit_of(root, ref) and git.commit_of(root, f"origin/{ref}"):
        ref = f"origin/{ref}"
    if ref and not git.commit_of(root, ref):
        raise PForgeError(f"{root} has no commit {ref!r}.", "The base is a branch, a tag or a commit. Is it fetched?")
    name = ref or next((branch for branch in DEFAULT_BRANCHES if git.commit_of(root, branch)), "HEAD")
    if base := git.merge_base(root, git.commit_of(root, name)) or (ref and git.commit_of(root, ref)):
        return base
    raise PForgeError(f"HEAD and {name} have no commit in common.", "Fetch more history, or name a base with --base.")


def settings_at(root: Path, ref: str | None) -> bytes:
    """The base's pyproject.toml, so that a change cannot loosen its own review."""
    return git.content(root, f"{find_base(root, ref)}:./pyproject.toml")


def tree_at(root: Path, commit: str, tree: Tree, store: Sink) -> Tree:
    """Contents are compared, since the index can be told to overlook a file. What git ignores stays as it is."""
    listed = {
        path: mode_and_hash
        for path, mode_and_hash in git.files_at(root, commit).items()
        if CACHES.isdisjoint(path.split("/")) and not any(f"{path}/".startswith(f"{link}/") for link in tree.linked)
    }
    present = git.hashes(root, [path for path in listed if tree.blob(path)])
    submodules = tuple(f"{path}/" for path, (mode, _) in listed.items() if mode == "160000")
    folders = {str(folder) for path in listed for folder in PurePosixPath(path).parents}

    def is_kept(path: str, entry: Entry) -> bool:
        if entry.kind == "folder":
            return entry.ignored or path in folders
        steers_tests = STEERS_TESTS.fullmatch(path) and path.count("/") < 3 and not path.startswith("build/")
        return path in listed or path.startswith(submodules) or (entry.ignored and not steers_tests)

    entries = {path: entry for path, entry in tree.entries.items() if is_kept(path, entry)}
    for path, (mode, name) in listed.items():
        if mode.startswith("100") and present.get(path) != name:
            entries[path] = Entry("file", store.put(git.content(root, name)), int(mode[3:], 8), False)
    return Tree(entries, tree.linked).with_folders()
