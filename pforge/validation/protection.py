"""Which files a patch may touch: Python source that is neither a test nor part of the tests' set-up."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from pforge.records.runs import Run
from pforge.snapshots.tree import Tree, matches

PROTECTED_NAME = re.compile(r"test_.*|.*_tests?|conftest|setup|noxfile|sitecustomize|usercustomize")
# `testing` and the like may as well be a part of the product, so they count only where they hold tests.
TEST_FOLDER = re.compile(r"(?i)test.*|.*tests?|specs?|checks|e2e")
SETTINGS = re.compile(r"\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg")
ANSWERS = re.compile(r"(?i)tests?|_*snapshots?_*|golden|expected|fixtures|test_?data|cassettes")


def of_the_tests(tree: Tree, run: Run, sources: Iterable[str]) -> list[str]:
    """The files that define the tests: their code, their data and pytest's settings."""
    collected, source = {test.file for test in run.tests}, set(sources)
    homes = {PurePosixPath(path).parent for path in run.test_code} - {PurePosixPath(path).parent for path in source}

    def belongs(path: PurePosixPath) -> bool:
        is_data = homes.intersection(path.parents[:-1]) or any(map(ANSWERS.fullmatch, path.parts[:-1]))
        return bool(path.suffix == ".py" or str(path) in collected or SETTINGS.fullmatch(path.name) or is_data)

    plugins = [path for path in run.test_code if tree.blob(path)]  # git may ignore them
    return sorted({path for path in [*tree.files(), *plugins] if path not in source and belongs(PurePosixPath(path))})


def editable(tree: Tree, test_code: Iterable[str], protect: Sequence[str]) -> list[str]:
    tests = set(test_code)
    folders = {folder for path in tests for folder in PurePosixPath(path).parents if TEST_FOLDER.fullmatch(folder.name)}

    def is_protected(path: PurePosixPath) -> bool:
        if PROTECTED_NAME.fullmatch(path.stem) or "tests" in path.parts or folders.intersection(path.parents):
            return True
        return (path.stem in ("test", "tests") and not is_a_librarys(path)) or matches(str(path), protect)

    def is_a_librarys(path: PurePosixPath) -> bool:
        """As Jinja's `tests.py` is. In a Django project that name is for tests, whether or not pytest collects them."""
        is_in_a_package = len(path.parts) > 1 and str(path.with_name("__init__.py")) in tree.entries
        is_django = any(str(folder / "manage.py") in tree.entries for folder in path.parents)
        return bool(tests) and is_in_a_package and not is_django

    files = (path for path, entry in tree.entries.items() if entry.kind == "file" and not entry.ignored)
    sources = (path for path in files if path.endswith(".py"))
    return sorted(path for path in sources if path not in tests and not is_protected(PurePosixPath(path)))


def can_be_added(tree: Tree, path: str, test_code: Iterable[str], protect: Sequence[str]) -> bool:
    """Whether a path is free for a new module of one of the source's packages. Elsewhere it could shadow a library."""
    folder, _, name = path.rpartition("/")
    if path in tree.entries or not (name.endswith(".py") and name.removesuffix(".py").isidentifier()):
        return False
    return {path, f"{folder}/__init__.py"} <= set(editable(tree.with_file(path, ""), test_code, protect))
