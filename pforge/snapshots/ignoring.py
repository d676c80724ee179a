"""Which of a project's files count as ignored: they are never edited, stored in the project, sent or shown."""

import contextlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pforge.snapshots import git

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

ENV_FILE = re.compile(r"\.env([._-].+)?|.+\.env|\.envrc|\.flaskenv")
NO_ENV_FILE = re.compile(r"(.*[._-])?(example|sample|template|dist)([._-].*)?|.*\.(pyi?|md|rst)")


def is_env_file(path: str) -> bool:
    name = os.path.basename(path)
    return bool(ENV_FILE.fullmatch(name)) and not NO_ENV_FILE.fullmatch(name)


class Rules(NamedTuple):
    """The ignore rules of one folder: git's list of ignored paths or, where git gives none, its pattern files."""

    listed: frozenset[str] | None = None  # absolute paths
    patterns: tuple[tuple[Path, "GitIgnoreSpec"], ...] = ()  # each with its folder; later patterns win

    @classmethod
    def of_project(cls, root: Path) -> "Rules":
        if git.answers(root):
            names = git.ignored(root)
            if "." not in names and not git.is_ignored(root):
                return cls(frozenset(str(root / name) for name in names))
            top = root  # the repository around it knows nothing of the project
        else:
            top = git.top_of(root) or root
        rules = cls()._reading(git.global_ignore_file(root), top)._reading(top / ".git/info/exclude", top)
        for folder in reversed([parent for parent in (root, *root.parents) if parent.is_relative_to(top)]):
            rules = rules._reading(folder / ".gitignore", folder)
        return rules

    def inside(self, folder: Path) -> "Rules":
        """The rules of a subfolder that is not ignored. It may be a repository of its own."""
        if os.path.lexists(folder / ".git"):
            return Rules.of_project(folder)
        return self if self.listed is not None else self._reading(folder / ".gitignore", folder)

    def ignore(self, item: os.DirEntry[str]) -> bool:
        """An env file counts as ignored unless git tracks it."""
        is_folder = item.is_dir(follow_symlinks=False)
        if not is_folder and is_env_file(item.name):
            return not git.tracks(Path(item.path))
        if self.listed is not None:
            return item.path in self.listed
        for folder, spec in reversed(self.patterns):
            verdict = spec.check_file(os.path.relpath(item.path, folder) + ("/" if is_folder else "")).include
            if verdict is not None:
                return verdict
        return False

    def _reading(self, file: Path, folder: Path) -> "Rules":
        from pathspec import GitIgnoreSpec

        try:
            lines = os.fsdecode(file.read_bytes()).removeprefix("\ufeff").splitlines() if file.is_file() else []
        except OSError:
            return self
        spec = GitIgnoreSpec([])
        for line in lines:
            with contextlib.suppress(ValueError, re.error):  # git passes over a pattern that makes no sense
                spec += GitIgnoreSpec.from_lines([line])
        return self._replace(patterns=(*self.patterns, (folder, spec))) if lines else self
