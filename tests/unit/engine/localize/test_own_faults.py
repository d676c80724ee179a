from pforge.engine.localize import own_faults

SOURCE = "PATH = 'rates.txt'\ndef fare():\n    return fee\ndef start():\n    pass\n"
TESTS = """
    import os
    from unittest import mock
    import fares

    def test_name():
        assert fars
    def test_mock():
        mock.patch("fares.fair").start()
    def test_fixture(rate): ...
    def test_variable():
        fares.fare(os.environ["TRAM_RATE"])
    def test_file():
        open("stops.txt")

    def test_a_name_in_the_source():
        fares.fare()
    def test_a_variable_that_the_source_should_set():
        fares.start(), os.environ["TRAM_RATE"]
    def test_a_path_from_the_source():
        path = fares.PATH
        open(path)
"""


def test_a_test_is_blamed_only_if_no_edit_to_the_source_could_help(in_engine):
    def work(project, run):
        own_faults.mark(run, project)
        return [test.failure.own_fault.partition(",")[0] for test in run.failed()]

    assert in_engine({"fares.py": SOURCE, "test_fares.py": TESTS}, work) == [
        "uses `fars`",
        "patches `fair`",
        "asks for the fixture `rate`",
        "reads the environment variable TRAM_RATE",
        "opens stops.txt",
        *["", "", ""],
    ]
