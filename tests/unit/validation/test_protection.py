from pforge.snapshots.tree import Entry, Tree
from pforge.validation.protection import editable

LIBRARY = ["tram/__init__.py", "tram/testing.py", "tram/tests.py"]


def sources(paths, collected):
    return editable(Tree({path: Entry("file", "", 0o644, False) for path in [*paths, *collected]}, []), collected, [])


def test_a_librarys_own_tests_module_is_source_unless_it_may_hold_tests():
    assert sources([*LIBRARY, "tests.py"], ["tests/test_fares.py"]) == LIBRARY
    assert sources(LIBRARY, ["tram/tests.py"]) == LIBRARY[:2]
    assert sources([*LIBRARY, "manage.py"], ["tests/test_fares.py"]) == ["manage.py", *LIBRARY[:2]]
