from pforge.engine.suite.records import Plan
from pforge.engine.trials.import_fork import leading_failures

PATIENCE = 60  # seconds
TEST = "from shop import RATE\n\ndef test_rate():\n    assert RATE == 3\n"
COUNTING = "with open('../starts', 'a') as file:\n    file.write('.')\n"


def screened(in_engine, files, versions, patience=PATIENCE):
    def work(project, run):
        keys = [test.key for test in run.failed()]
        plan = Plan(PATIENCE, patience, keys=keys, files=["test_shop.py"], must_pass=keys)
        failed = leading_failures(project.checkout, plan, "shop.py", [version.encode() for version in versions])
        with open("shop.py") as file:
            return failed, file.read()

    return in_engine({"shop.py": "RATE = 1\n", "test_shop.py": TEST, **files}, work)


def test_pytest_starts_once_for_all_versions_up_to_the_first_that_passes(in_engine, tmp_path):
    versions = ["RATE = 2\n", "RATE = 1 / 0\n", "RATE =\n", "import os; os._exit(0)\n", "RATE = 3\n", "RATE = 4\n"]

    assert screened(in_engine, {"conftest.py": COUNTING}, versions) == (4, "RATE = 1\n")
    assert (tmp_path / "starts").read_text() == ".."  # the observation, and the screen


def test_a_file_that_could_not_be_imported_passes_once_it_can(in_engine):
    assert screened(in_engine, {"shop.py": "RATE = three\n"}, ["RATE = tree\n", "RATE = 0\n"])[0] == 1


def test_a_version_that_never_ends_has_failed(in_engine):
    assert screened(in_engine, {}, ["while True: pass\n"], patience=1)[0] == 1


def test_each_version_finds_what_the_start_has_generated_and_nothing_of_the_version_before(in_engine):
    generating = {"conftest.py": "open('rate', 'w').write('3')\n"}
    versions = ["open('rate', 'w').write('2')\n", "RATE = int(open('rate').read())\n"]

    assert screened(in_engine, generating, versions)[0] == 1


def test_there_is_no_fork_once_a_thread_runs_or_a_test_has_begun(in_engine):
    thread = "import threading, time\nthreading.Thread(target=time.sleep, args=[60], daemon=True).start()\n"
    late = "def test_rate():\n    import shop\n    assert shop.RATE == 3\n"

    assert screened(in_engine, {"conftest.py": thread}, ["RATE = 2\n"])[0] is None
    assert screened(in_engine, {"conftest.py": "", "test_shop.py": late}, ["RATE = 2\n"])[0] is None
