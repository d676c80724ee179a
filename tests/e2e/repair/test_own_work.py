"""The user's work is not taken back unasked, and a patch is written only to the tree that it was proven on."""

import subprocess
import sys

import pytest

from pforge.api.repair import run
from support import BROKEN, MENDED, TESTS, added

NAMED = "def label(name):\n    return 'Stop ' + name\n"
NAMED_TESTS = "def test_label():\n    assert label(' a') == 'Stop  a'\n"


class TestReverts:
    @pytest.fixture
    def changed(self, project):
        project.code("FEE = 30\ndef due(n):\n    return n * FEE\n", "def test_due():\n    assert 90 == due(3)").commit()
        return project.write({"tram/fares.py": project.read().replace("30", "45")})

    def test_an_uncommitted_change_is_taken_back_only_on_approval(self, changed):
        done = changed.run("fix", "--apply")
        assert (done.returncode, "FEE = 45" in changed.read()) == (1, True)
        assert "test_due at tests/test_fares.py:4 would have to expect 135" in done.stdout
        assert changed.run("approve", done.stdout.split()[-1]).returncode == 0
        assert "FEE = 30" in changed.read()

    def test_allow_revert_lets_it_through(self, changed):
        result = changed.fix(apply=True, allow_revert=True)
        assert (result.revert, result.applied) == ("uncommitted", True)

    def test_a_committed_change_is_only_proposed_for_taking_back(self, changed):
        result = changed.commit().fix(apply=True)
        assert (result.revert, result.applied, "--allow-revert" in result.held_back) == ("committed", False, True)

    def test_a_patch_that_defeats_an_added_step_counts_as_one(self, project):
        project.code(NAMED, NAMED_TESTS).commit()
        stripped = NAMED.replace("    return", "    name = name.lstrip()\n    return")
        project.write({"tram/fares.py": stripped}).commit()
        result = project.fix(apply=True)
        assert (result.is_whole, result.revert, project.read()) == (True, "committed", stripped)

    def test_a_patch_that_drops_a_name_from_a_rewrite_counts_as_one(self, project):
        old = "def label(name):\n    parts = ['Stop']\n    parts.append(name)\n    return ' '.join(parts)\n"
        project.code(old, NAMED_TESTS).commit()
        result = project.write({"tram/fares.py": NAMED.replace("name\n", "name.lstrip()\n")}).fix(apply=True)
        assert (result.is_whole, result.revert, result.applied) == (True, "uncommitted", False)

    @pytest.mark.parametrize(
        ("body", "mended"),
        [
            ("return sum([zones / rate, fee])", "return sum([zones * rate, fee])"),
            ("base = zones * rate\n    return bsae + fee", "return base + fee"),
        ],
        ids=["in a rewrite", "that crashes"],
    )
    def test_a_slip_in_new_work_is_mended(self, project, body, mended):
        old = "def fare(zones, rate, fee):\n    due = 0\n    for _ in range(zones):\n        due += rate\n"
        project.write({"tram/fares.py": old + "    due += fee\n    return due\n"}).commit()
        result = project.write({"tram/fares.py": f"def fare(zones, rate, fee):\n    {body}\n"}).fix(apply=True)
        assert (added(result), result.applied) == ([mended], True)

    def test_a_half_done_rename_is_finished_and_not_undone(self, project):
        caller = """\
        from tram import tariff
        def fare(zones, rate, fee):
            return tariff.cost(zones, rate) + fee
        """
        project.write({"tram/fares.py": caller, "tram/tariff.py": "def cost(a, b):\n    return a * b\n"}).commit()
        result = project.write({"tram/tariff.py": "def base_price(a, b):\n    return a * b\n"}).fix()
        assert (added(result), result.revert) == (["return tariff.base_price(zones, rate) + fee"], None)


@pytest.mark.parametrize("typed", ["def half(", "found[name] =", "total = 1 +", "rows = sorted(stops,", "stop = tram."])
def test_unfinished_work_is_named_and_left_alone(project, typed):
    project.write({"tram/fares.py": MENDED}).commit()
    work = f"{MENDED}def done():\n    return 1\ndef begun():\n    {typed}\n"
    result = project.write({"tram/fares.py": work}).fix(apply=True)
    assert (result.status, project.read()) == ("unfixed", work)
    assert result.message.startswith(f"tram/fares.py:{work.count(chr(10))} does not parse")


def test_a_moved_module_is_no_missing_dependency(project):
    project.commit().git("mv", "tram/fares.py", "tram/tariff.py")
    result = project.write({"tests/test_fares.py": "from tram.fares import fare\n"}).fix(apply=True)
    assert (result.status, "defined in `tram.tariff`" in result.remedy) == ("unfixed", True)


def test_code_is_not_changed_to_put_up_with_a_polluting_test(project):
    tests = """\
    import os
    def test_harmless():
        assert currency()
    def test_abroad():
        os.environ["TRAM_CURRENCY"] = "USD"
    def test_at_home():
        assert currency() == "EUR"
    """
    source = "import os\ndef currency():\n    return os.environ.get('TRAM_CURRENCY') or 'EUR'\n"
    done = project.code(source, tests).run("fix", "--apply")
    assert (done.returncode, project.read()) == (1, source)
    assert "fails after tests/test_fares.py::test_abroad, which changes" in " ".join(done.stdout.split())


class TestChangesDuringTheJob:
    @pytest.fixture
    def meanwhile(self, project, monkeypatch):
        def fix(files):
            monkeypatch.setattr(
                sys.modules[run.__module__], "run", lambda *given: (run(*given), project.write(files))[0]
            )
            return project.fix(apply=True)

        project.write({".gitignore": "*.local\n*.log\n", "rates.local": "5"}).commit()
        return fix

    @pytest.mark.parametrize("path", ["tests/test_fares.py", "tests/test_new.py", "rates.local"])
    def test_another_input_holds_the_patch_back(self, project, meanwhile, path):
        result = meanwhile({path: TESTS + "# more\n"})
        assert (result.exit_code, project.read(), result.held_back.startswith(f"{path} changed")) == (1, BROKEN, True)

    def test_logs_and_an_editors_files_do_not(self, project, meanwhile):
        with subprocess.Popen(["tee", "output.txt"], cwd=project.root, stdin=subprocess.PIPE):
            assert meanwhile({"server.log": "up", "tram/.fares.py.swp": "", "output.txt": "said"}).applied
