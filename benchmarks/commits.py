"""Reviews the latest commits of a project that change its Python files, each against its parent.

usage: python benchmarks/commits.py CLONE COUNT [PYTEST_ARGUMENT...]

CLONE is a scratch clone, with the project and its test dependencies installed in `CLONE/.venv`. Its HEAD is moved.
"""

import subprocess
import sys
from pathlib import Path

import pforge


def git(clone: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=clone, check=True, capture_output=True, text=True).stdout


def main(clone: Path, count: int, pytest_args: list[str]) -> None:
    commits = git(clone, "log", "--no-merges", "--format=%h", f"-{count}", "origin/HEAD", "--", "*.py")
    for commit in commits.split():
        git(clone, "checkout", "--quiet", "--detach", commit)
        result = pforge.review(clone, base=f"{commit}^", pytest_args=pytest_args)
        found = (f"\n    {one.rule} {one.path}:{one.line} {one.message} {one.evidence}" for one in result.findings)
        said = result.message if result.decision == "blocked" else ""
        print(f"{clone.name} {commit} {result.decision} {result.seconds:.1f} s {said}", *found, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
