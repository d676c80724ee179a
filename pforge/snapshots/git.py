"""What git knows of a project. Without git, or outside a repository, the answers are empty."""

import os
import subprocess
from pathlib import Path

MOST_CHANGED_FILES = 100
STEPS_BACK, MOST_FILES_APART = (0, 1, 2, 4, 8, 16), 40


def top_of(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def answers(root: Path) -> bool:
    """Whether git works here. It does not if it is missing, or distrusts a repository of another user's."""
    return bool(_git(root, "rev-parse", "--git-dir"))


def ignored(root: Path) -> set[str]:
    """The ignored files and folders; a folder stands for all that it holds."""
    names = _names(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return {name.rstrip("/") for name in names}


def is_ignored(folder: Path) -> bool:
    """Whether the repository around a folder ignores all of it."""
    return top_of(folder) != folder and bool(_git(folder, "check-ignore", "--", str(folder)))


def tracks(file: Path) -> bool:
    return bool(_git(file.parent, "--literal-pathspecs", "ls-files", "--", file.name))


def global_ignore_file(root: Path) -> Path:
    """The user's patterns for every repository."""
    named = os.fsdecode(_git(root, "config", "--path", "core.excludesFile")).removesuffix("\n")
    return Path(named or f"{os.environ.get('XDG_CONFIG_HOME') or os.path.expanduser('~/.config')}/git/ignore")


def earlier_versions(root: Path) -> list[tuple[str, bytes, bool]]:
    """Python files as they were before the uncommitted changes and before the last commit, and which of the two."""
    found = []
    changed = ("-z", "--name-only", "--relative", "--diff-filter=M")
    for revision, query in (
        ("HEAD", ("diff-index", *changed, "HEAD")),
        ("HEAD~", ("diff-tree", "-r", *changed, "HEAD~", "HEAD")),
    ):
        for path in _names(root, *query, "--", "*.py")[:MOST_CHANGED_FILES]:
            found.append((path, content(root, f"{revision}:./{path}"), revision == "HEAD"))
    return found


def earlier_commits(root: Path) -> list[tuple[str, dict[str, bytes]]]:
    """HEAD and some of its ancestors, ever further apart, each with the Python files that have changed since."""
    commits = _git(root, "rev-list", "--first-parent", f"-{STEPS_BACK[-1] + 1}", "HEAD").decode().split()
    found, contents = [], dict[bytes, bytes]()
    for commit in (name for steps, name in enumerate(commits) if steps in STEPS_BACK or steps == len(commits) - 1):
        fields = _git(root, "diff-index", "-z", "--relative", "--diff-filter=M", commit, "--", "*.py").split(b"\0")
        blobs = {os.fsdecode(path): facts.split()[2] for facts, path in zip(fields[::2], fields[1::2], strict=False)}
        if len(blobs) > MOST_FILES_APART:
            break
        contents.update({blob: content(root, blob.decode()) for blob in set(blobs.values()) - contents.keys()})
        found.append((commit, {path: contents[blob] for path, blob in blobs.items()}))
    return found


def deepen(root: Path) -> None:
    """Fetch what a shallow clone lacks of the commits that a regression is looked for in, if it can be had."""
    if _git(root, "rev-parse", "--is-shallow-repository").strip() == b"true":
        _git(root, "fetch", "--quiet", "--no-tags", f"--deepen={STEPS_BACK[-1]}", "origin", commit_of(root, "HEAD"))


def commit_of(root: Path, ref: str) -> str:
    return _git(root, "rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}").decode().strip()


def merge_base(root: Path, commit: str) -> str:
    return _git(root, "merge-base", "HEAD", commit).decode().strip()


def worktrees(root: Path) -> list[Path]:
    """The top folders of all the checkouts of this repository."""
    rows = os.fsdecode(_git(root, "worktree", "list", "--porcelain")).split("\n")
    tops = (Path(row.removeprefix("worktree ")) for row in rows if row.startswith("worktree "))
    return [top.resolve() for top in tops if os.path.exists(top / ".git")]


def first_head(root: Path) -> str:
    """The commit at which this checkout was made, as far back as its log goes."""
    return "".join(_git(root, "rev-list", "--walk-reflogs", "HEAD", "--").decode().split()[-1:])


def files_at(root: Path, commit: str) -> dict[str, tuple[str, str]]:
    """The files of a commit, each with its mode and the hash of its content."""
    rows = (row.partition("\t") for row in _names(root, "ls-tree", "-r", "-z", commit))
    return {path: (facts.split()[0], facts.split()[2]) for facts, _, path in rows}


def hashes(root: Path, paths: list[str]) -> dict[str, str]:
    """The hashes that git would give the files on disk, with their line ends and filters."""
    plain = [path for path in paths if "\n" not in path]
    listing = b"".join(os.fsencode(root / path) + b"\n" for path in plain)
    return dict(zip(plain, _git(root, "hash-object", "--stdin-paths", given=listing).decode().split(), strict=False))


def content(root: Path, name: str) -> bytes:
    return _git(root, "cat-file", "blob", name)


def _names(root: Path, *arguments: str) -> list[str]:
    return [os.fsdecode(name) for name in _git(root, *arguments).split(b"\0") if name]


def _git(root: Path, *arguments: str, given: bytes = b"") -> bytes:
    """Only plumbing is used: `git diff` and `git status` may rewrite the index."""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    # Git hooks set GIT_DIR, which would make git take `root` for the top of the repository.
    variables = {name: value for name, value in os.environ.items() if name != "GIT_DIR"}
    try:
        return subprocess.run(command, cwd=root, env=variables, input=given, capture_output=True, check=True).stdout
    except (OSError, ValueError, subprocess.CalledProcessError):
        return b""
