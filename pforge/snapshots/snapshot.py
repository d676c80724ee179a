"""Reads a project into a tree. It takes ignored files too, since tests need generated ones."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

from pforge.errors import PForgeError
from pforge.limits import DEEPEST_FOLDER, LARGEST_SOURCE, MEGABYTE, MOST_FILES
from pforge.records.request import Base, Older
from pforge.snapshots import git
from pforge.snapshots.ignoring import Rules
from pforge.snapshots.tree import Entry, Tree
from pforge.storage.store import Sink, digest_of

CACHES = {"__pycache__", ".pforge", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache"}
ALWAYS_LINKED = {".git", ".hg", ".svn", ".tox", ".nox", "node_modules"}
BULKY_FILES, BULKY_BYTES = 2000, 50 << 20

Found = list[tuple[str, os.stat_result, bool]]  # with whether git ignores it


def take_snapshot(
    root: Path, store: Sink, leave_out: Path | None = None, put_aside: Callable[[bytes], str] = digest_of
) -> Tree:
    """The bytes of ignored files go to `put_aside`, and never to the store."""
    scan = _Scan(root, leave_out)
    entries = {}
    for path, found, ignored in scan.everything():
        mode = stat.S_IMODE(found.st_mode)
        if stat.S_ISDIR(found.st_mode):
            entries[path] = Entry("folder", "", mode, ignored)
        elif stat.S_ISLNK(found.st_mode):
            entries[path] = Entry("link", _target(root, root / path), 0, ignored)
        elif (data := _read(root / path)) is not None:
            entries[path] = Entry("file", put_aside(data) if ignored else store.put(data), mode, ignored)
    return Tree(entries, sorted(scan.linked))


def fingerprint(root: Path, leave_out: Path | None = None) -> tuple[str, str]:
    """Two digests, from metadata alone: of the files that git does not ignore, and of the installed packages."""
    scan = _Scan(root, leave_out)
    files = [
        (path, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        for path, found, ignored in scan.everything()
        if not ignored and not stat.S_ISDIR(found.st_mode)
    ]
    packages = [str(info) for path in scan.linked for info in (root / path).glob("lib/*/site-packages/*-info")]
    return digest_of(ascii(sorted(files)).encode()), digest_of(ascii(sorted(packages)).encode())


def source_paths(root: Path) -> list[str]:
    """The files that git does not ignore."""
    found = _Scan(root, None).everything()
    return [path for path, facts, ignored in found if not ignored and stat.S_ISREG(facts.st_mode)]


def files_by_kind(root: Path, leave_out: Path) -> tuple[set[str], set[str]]:
    """The paths that are not ignored, and those that are."""
    found = _Scan(root, leave_out).everything()
    return {path for path, _, ignored in found if not ignored}, {path for path, _, ignored in found if ignored}


def older_versions(root: Path, tree: Tree, store: Sink) -> Older:
    older: Older = {}
    present = set(tree.files())
    for path, data, uncommitted in git.earlier_versions(root):
        if path in present and (digest := store.put(data)) != tree.entries[path].content:
            older.setdefault(path, []).append((digest, uncommitted))
    return older


def earlier_trees(root: Path, tree: Tree, store: Sink) -> list[Base]:
    bases, present = [], set(tree.files())
    for steps, (commit, files) in enumerate(git.earlier_commits(root)):
        digests = {path: store.put(data) for path, data in files.items() if path in present}
        changed = {path: (blob, not steps) for path, blob in digests.items() if blob != tree.entries[path].content}
        bases += [Base(name=f"in commit {commit[:7]}", files=changed)] if changed else []
    return bases


class _Scan:
    def __init__(self, root: Path, leave_out: Path | None) -> None:
        self.linked: list[str] = []
        self._root, self._leave_out = root, str(leave_out)
        self._count = 0

    def everything(self) -> Found:
        return self._folder("", Rules.of_project(self._root))

    def _folder(self, folder: str, rules: Rules | None) -> Found:
        """An ignored folder has no rules: all that it holds is ignored."""
        found: Found = []
        with contextlib.suppress(PermissionError, FileNotFoundError):
            for item in list(os.scandir(self._root / folder)):
                if item.name not in CACHES and item.path != self._leave_out:
                    with contextlib.suppress(FileNotFoundError):
                        found += self._item(item, f"{folder}/{item.name}" if folder else item.name, rules)
                if rules is None and len(found) > BULKY_FILES:
                    break
        return found

    def _item(self, item: os.DirEntry[str], path: str, rules: Rules | None) -> Found:
        found, ignored = item.stat(follow_symlinks=False), rules is None or rules.ignore(item)
        self._count += 1
        if self._count > MOST_FILES:
            raise PForgeError(f"{self._root} holds more than {MOST_FILES:,} files.", "Name the project's own folder.")
        if item.is_symlink():
            return [(path, found, ignored)]
        if found.st_size > LARGEST_SOURCE and path.endswith(".py") and not ignored:
            cause = f"{self._root / path} is larger than {LARGEST_SOURCE // MEGABYTE} MB, too large to parse."
            raise PForgeError(cause, "Split it, or keep it out of git with .gitignore if it is generated.")
        if item.name in ALWAYS_LINKED or found.st_size > BULKY_BYTES or (item.is_dir() and is_environment(item.path)):
            self.linked.append(path)
            return []
        if not item.is_dir():
            return [(path, found, ignored)] if item.is_file() else []
        if path.count("/") >= DEEPEST_FOLDER:
            cause = f"The folders in {self._root / path.partition('/')[0]} are nested more than {DEEPEST_FOLDER} deep."
            raise PForgeError(cause, "Move them out of the project.")
        known = len(self.linked)
        inside = self._folder(path, None if rules is None or ignored else rules.inside(Path(item.path)))
        bulky = len(inside) > BULKY_FILES or sum(facts.st_size for _, facts, _ in inside) > BULKY_BYTES
        if bulky and (ignored or not any(name.endswith(".py") for name, _, _ in inside)):
            self.linked[known:] = [path]
            return inside if rules is None else []  # within an ignored folder, it makes that folder bulky too
        return [(path, found, ignored), *inside]


def is_environment(folder: str) -> bool:
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta")


def _read(file: Path) -> bytes | None:
    """None for a file that the tests could not read either."""
    try:
        return file.read_bytes()
    except (PermissionError, FileNotFoundError):
        return None


def _target(root: Path, link: Path) -> str:
    """A link into the project must lead into the copy, and any other link to where it led."""
    target = os.readlink(link)
    destination = Path(os.path.normpath(link.parent / target))
    if not destination.is_relative_to(root):
        return str(destination)
    return os.path.relpath(destination, link.parent) if os.path.isabs(target) else target
