"""While a slow suite is observed, the second core guesses the patch. The guess decides nothing."""

import json
import os
import subprocess

import pytest

from support import COMMAND, MENDED, ONE_WAVE, gated, wait_for

FAILING = "from tram.fares import fare\n\ndef test_fee():\n    assert fare(3, 5, 4) == 19\n"
LATER = "import pytest\nfrom tram.fares import fare\n\n@pytest.mark.parametrize('n', range(40))\ndef test_n(n):\n"


@pytest.fixture
def scouted(project, tmp_path, monkeypatch):
    """Returns the guess that was shown before the suite could end, and the job's result."""

    def fix(settings=""):
        gate, events = gated(project), tmp_path / "events"
        events.touch()
        project.configure(settings)

        def guesses():
            return [json.loads(line) for line in events.read_text().split("\n")[:-1] if '"patch_found"' in line]

        command, variables = [*COMMAND, "fix", "--output-format=json"], {**os.environ, "PFORGE_FD3": str(events)}
        with subprocess.Popen(command, cwd=project.root, env=variables, stdout=subprocess.PIPE) as job:
            try:
                guess = wait_for(guesses)[0]
            finally:
                gate.touch()
            return guess["data"]["lines"][-1], json.load(job.stdout)

    monkeypatch.setenv("PFORGE_JOBS", "2")
    project.write({"tests/test_a_fee.py": FAILING, "tests/test_fares.py": None})
    return fix


def test_the_patch_is_shown_before_the_first_run_ends_and_then_proven(project, scouted):
    project.write({"tests/test_later.py": LATER + "    assert fare(n, 2, n) == 3 * n\n"})
    guess, result = scouted()
    assert (guess, result["status"], result["passed"]) == ("+" + MENDED.splitlines()[1], "fixed", 42)


def test_a_guess_that_breaks_a_later_test_is_not_the_patch(project, scouted):
    project.write({"tests/test_later.py": LATER + "    assert fare(n, 2, 1) == 2 * n - 1\n"})
    project.write({"tests/test_z.py": FAILING.replace("19", "11")})
    guess, result = scouted(ONE_WAVE)
    assert (guess, result["status"]) == ("+" + MENDED.splitlines()[1], "unfixed")
