import subprocess
import sys

from support import BROKEN, CONFIG


def pytest_in(project, *arguments, cwd=None):
    command = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.run(command, cwd=cwd or project.root, capture_output=True, text=True, timeout=200)


def test_the_patch_is_offered_under_the_failures_and_pforge_does_not_start_itself(project):
    done = pytest_in(project.write({"pyproject.toml": f'{CONFIG}addopts = "-p pforge.pytest_plugin --pforge"\n'}))
    assert done.stdout.index("FAILURES") < done.stdout.index("+    return zones * rate + fee"), done.stdout
    assert (done.returncode, done.stdout.count("pforge approve"), project.read()) == (1, 1, BROKEN)


def test_it_loads_nothing_when_it_is_not_asked_for(project):
    check = "import sys\ndef test_it():\n    print(sorted(name for name in sys.modules if 'pforge' in name))\n    1 / 0"
    done = pytest_in(project.write({"tests/test_fares.py": check}), "-p", "pforge.pytest_plugin")
    assert "['pforge', 'pforge.errors', 'pforge.pytest_plugin']" in done.stdout
    assert not (project.root / ".pforge").exists()


def test_with_xdist_and_from_outside_there_is_one_job_in_the_project(project):
    plugins = ["-p", "pforge.pytest_plugin", "-p", "xdist.plugin"]
    done = pytest_in(project, *plugins, "--pforge", "-n", "1", project.root.name, cwd=project.root.parent)
    assert [job["status"] for job in project.json("jobs")[1]["jobs"]] == ["fixed"], done.stdout + done.stderr
