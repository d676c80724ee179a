"""Finds small real fixes in git histories, and keeps them for `priors.py` and `predictor.py`.

usage: python benchmarks/learning/mining.py CACHE REPOSITORY...

A small fix is a commit that speaks of a fix or changes tests too, and that changes at most three statements of one
function and no other source. CACHE gets a file for each repository. It holds their code, so keep it out of this one.
"""

import argparse
import ast
import gzip
import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fixes import Fix, members

from pforge.engine.code.sites import FUNCTIONS

MOST_STATEMENTS = 3
MOST_LINES = 24  # added or removed; a commit with more is not worth parsing
SPEAKS_OF_A_FIX = re.compile(r"\b(fix|bug|crash|regression)", re.IGNORECASE)
COSMETIC = re.compile(r"typo|spelling|lint|flake|pep ?8|mypy|typing|style|docs?\b|refactor|clean ?up", re.IGNORECASE)
TEST = re.compile(r"(^|/)(tests?|testing|testsuite)/|(^|/)(test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$")
NOT_PRODUCT = re.compile(r"(^|/)(docs?|examples?|scripts|tools|bench\w*|packages|_?vendor)/|(^|/)(setup|noxfile)\.py$")


@dataclass
class MinedFix(Fix):
    function: str
    functions: dict[str, int]  # the length in lines of each function of the file, before the fix
    modules: dict[str, int]  # the size in bytes of each source file


def is_source(path: str) -> bool:
    return path.endswith(".py") and not TEST.search(path) and not NOT_PRODUCT.search(path)


def git(repository: Path, *arguments: str) -> str:
    command = ["git", "-C", str(repository), *arguments]
    return subprocess.run(command, check=True, capture_output=True).stdout.decode(errors="replace")


def _commits(repository: Path) -> Iterator[tuple[str, str, str, str]]:
    """The fixes that modify one source file, oldest first: the commit, the path, and the blobs before and after."""
    options = ("--no-merges", "--reverse", "--raw", "--no-abbrev", "--no-renames", "--format=%x00%H%x00%B%x00")
    parts = git(repository, "log", *options).split("\0")[1:]
    for commit, message, listing in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        files = re.findall(r"(?m)^:\d+ \d+ (\w+) (\w+) (\w)\t(.*)$", listing)
        sources = [file for file in files if is_source(file[3])]
        mends = SPEAKS_OF_A_FIX.search(message) or any(TEST.search(file[3]) for file in files)
        if mends and not COSMETIC.search(message.partition("\n")[0]) and [file[2] for file in sources] == ["M"]:
            old, new, _, path = sources[0]
            yield commit, path, old, new


def _module_sizes(repository: Path, commit: str) -> dict[str, int]:
    listed = re.findall(r"(?m) (\d+)\t(.*)$", git(repository, "ls-tree", "-r", "-l", commit))
    return {path: int(size) for size, path in listed if is_source(path)}


def mine(repository: Path, project: str) -> Iterator[MinedFix]:
    seen = set()  # a fix that is copied to a second branch counts once
    for commit, path, *blobs in _commits(repository):
        try:
            before, after = (git(repository, "cat-file", "blob", blob).replace("\r\n", "\n") for blob in blobs)
        except subprocess.CalledProcessError:  # a partial clone lacks some files
            continue
        old, new = Counter(before.splitlines()), Counter(after.splitlines())
        fix, changed = Fix(project, path, before, after), (frozenset(old - new), frozenset(new - old))
        if sum(map(len, changed)) > MOST_LINES or (any(changed) and (path, changed) in seen):
            continue
        seen.add((path, changed))
        if isinstance(fix.scope, FUNCTIONS) and 0 < fix.size <= MOST_STATEMENTS:
            functions = {name: node for name, node in members(fix.tree).items() if isinstance(node, FUNCTIONS)}
            function = next(name for name, node in functions.items() if node is fix.scope)
            lengths = {name: _length(node) for name, node in functions.items()}
            yield MinedFix(project, path, before, after, function, lengths, _module_sizes(repository, commit))


def _length(function: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    """The lines from the `def` to the end, less the docstring."""
    body = function.body[1:] if ast.get_docstring(function) else function.body
    return 1 + (body[-1].end_lineno - body[0].lineno + 1 if body else 0)


def load(cache: Path) -> dict[str, list[MinedFix]]:
    """Each repository's fixes, oldest first."""
    files = sorted(cache.glob("*.json.gz"))
    if not files:
        raise SystemExit(f"{cache} has no mined fixes. Run mining.py first.")
    return {
        file.name.removesuffix(".json.gz"): [MinedFix(**row) for row in json.loads(gzip.decompress(file.read_bytes()))]
        for file in files
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cache", type=Path)
    parser.add_argument("repositories", type=Path, nargs="+", help="each is known by the name of its folder")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    for repository in options.repositories:
        rows = [vars(fix) for fix in mine(repository, repository.name)]
        (options.cache / f"{repository.name}.json.gz").write_bytes(gzip.compress(json.dumps(rows).encode(), 1))
        print(f"{repository.name}: {len(rows)} fixes", flush=True)


if __name__ == "__main__":
    main()
