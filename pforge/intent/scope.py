"""Maps the files, folders and tests that a request names to pytest's arguments."""

import difflib
import fnmatch
import posixpath
import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from pforge.errors import PForgeError

TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests)\.py")
TEST_NAME = re.compile(r"(test_\w+|Test\w+)(\[.*\])?")
Read = Callable[[str], bytes]


def selection(targets: Sequence[str], root: str, files: Sequence[str], read: Read) -> list[str]:
    """pytest's arguments: none for the whole suite. A source file stands for the test files that name its module."""
    tests = sorted(filter(TEST_FILE.fullmatch, files))
    chosen = [test for target in targets for test in _meant_by(target, root, files, tests, read) or tests]
    return [] if set(chosen) >= set(tests) else list(dict.fromkeys(chosen))


def _meant_by(target: str, root: str, files: Sequence[str], tests: Sequence[str], read: Read) -> list[str]:
    name, separator, inside = target.partition("::")
    if bare := TEST_NAME.fullmatch(name):
        definition = re.compile(rb"\b(def|class) %s\b" % bare[1].encode())
        if holders := [path for path in tests if definition.search(read(path))]:
            return holders
    pattern = posixpath.normpath(name.replace("\\", "/")).removeprefix(root).lstrip("/")
    if pattern in ("", "."):
        return []
    shapes = [pattern, f"{pattern}/*", f"{pattern}.py"]
    named = _matching(files, shapes) or _matching(files, [f"*/{shape}" for shape in shapes])
    if not named:
        near = difflib.get_close_matches(posixpath.basename(pattern), [posixpath.basename(path) for path in files], 1)
        remedy = f"Did you mean {near[0]}?" if near else "Name one that it has, or none."
        raise PForgeError(f"The project has no file, folder or test {target!r}.", remedy)
    if named_tests := sorted(set(tests).intersection(named)):
        return [path + separator + inside for path in named_tests]
    sources = (PurePosixPath(path) for path in named if path.endswith(".py"))
    modules = {path.parent.name if path.stem == "__init__" else path.stem for path in sources} - {"", "conftest"}
    words = re.compile("|".join(rf"(?<![a-z]){re.escape(module)}(?![a-z])" for module in sorted(modules)).encode())
    return [path for path in tests if modules and words.search(path.encode(errors="replace") + b" " + read(path))]


def _matching(files: Sequence[str], shapes: Sequence[str]) -> list[str]:
    return [path for path in files if any(fnmatch.fnmatchcase(path, shape.replace("[", "[[]")) for shape in shapes)]
