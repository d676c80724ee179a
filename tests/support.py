"""Small whole projects for the tests, and ways to run pForge on them."""

import json
import os
import subprocess
import sys
import textwrap
import time

import pforge
from pforge.errors import PForgeError
from pforge.sandbox.levels import choose_level

BROKEN = "def fare(zones, rate, fee):\n    return zones * rate - fee\n"
MENDED = BROKEN.replace("- fee", "+ fee")
TESTS = """\
from tram.fares import fare


def test_without_fee():
    assert fare(3, 5, 0) == 15


def test_with_fee():
    assert fare(3, 5, 4) == 19
    assert fare(7, 2, 9) == 23
"""
CONFIG = '[project]\nname = "tram"\nversion = "1"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
BASE = {"pyproject.toml": CONFIG, "tram/__init__.py": "", "tram/fares.py": BROKEN, "tests/test_fares.py": TESTS}
ONE_WAVE = "budgets = {planner = 1}"  # a setting for a test that is not about what the search finds
COMMAND = [sys.executable, "-m", "pforge"]


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            file = self.root / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink(missing_ok=True)
            else:
                file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return self

    def code(self, source, tests):
        """Replace the module and its tests. The tests get everything that the module defines."""
        opening = "import pytest\nfrom tram.fares import *\n"
        return self.write({"tram/fares.py": source, "tests/test_fares.py": opening + textwrap.dedent(tests)})

    def configure(self, settings):
        return self.write({"pyproject.toml": f"{CONFIG}\n[tool.pforge]\n{settings}\n"})

    def read(self, name="tram/fares.py"):
        return (self.root / name).read_bytes().decode()

    def contents(self):
        files = (file for file in self.root.rglob("*") if file.is_file() and ".pforge" not in file.parts)
        return {str(file.relative_to(self.root)): file.read_bytes() for file in files}

    def git(self, *arguments):
        identity = ["-c", "user.name=tests", "-c", "user.email=tests@invalid"]
        return subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True).stdout

    def commit(self):
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")
        return self

    def fix(self, **options):
        return pforge.fix(self.root, **options)

    def review(self, **options):
        return pforge.review(self.root, **options)

    def edit(self, name, old, new):
        assert old in self.read(name)
        (self.root / name).write_text(self.read(name).replace(old, new))
        return self

    def run(self, *arguments, cwd=None, stdin="", **variables):
        command, environment = [*COMMAND, *map(str, arguments)], {**os.environ, **variables}
        options = {"capture_output": True, "text": True, "errors": "replace", "timeout": 200}
        return subprocess.run(command, cwd=cwd or self.root, env=environment, input=stdin, **options)

    def json(self, command, *arguments, **variables):
        done = self.run(command, "--output-format", "json", *arguments, **variables)
        return done.returncode, json.loads(done.stdout)


def added(result):
    """The lines that a patch puts in."""
    return [line[1:].strip() for line in result.diff.splitlines() if line.startswith("+") and line[:3] != "+++"]


def has_level(level):
    try:
        return bool(choose_level(level))
    except PForgeError:
        return False


def wait_for(condition, seconds=90):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "the condition never came true"
        time.sleep(0.02)
    return found


def gated(project):
    """A suite whose first test waits, in any sandbox, until the file that is returned exists."""
    gate = project.root / "node_modules" / "open"  # such a folder is read in place
    waiting = """
        import os, time

        def test_waits():
            while not os.path.exists("node_modules/open"):
                time.sleep(0.05)
    """
    project.write({"node_modules/shut": "", "tests/test_a_gate.py": waiting}).configure("test-timeout = 600")
    return gate
