import json
import os
import resource
import sys
import textwrap
import traceback

import pytest

from pforge.engine import config
from pforge.engine.checkout import Checkout
from pforge.engine.code.project import Project
from pforge.engine.process import forks
from pforge.engine.suite.records import Plan
from pforge.engine.suite.runs import run_suite

PATIENCE = 120  # seconds; only a broken engine takes so long
MEMORY_LIMIT = 2 << 30


@pytest.fixture
def in_engine(tmp_path):
    """Writes a project, runs its suite with tracing, and returns what `work(project, run)` makes of that.

    All of it happens in a fork that is set up like an engine, less the sandbox and the host.
    """
    root = tmp_path.resolve() / "project"

    def enter():
        settings = dict.fromkeys(config.Config._fields, "")
        settings.update(root=str(root), refusals=str(tmp_path / "refusals"), pytest_args=[], memory_mb=4096)
        settings.update(objects=str(tmp_path))  # the folder of blobs
        (tmp_path / "refusals").touch()
        (tmp_path / "config.json").write_text(json.dumps(settings))
        os.environ[config.VARIABLE] = str(tmp_path / "config.json")
        config.current.cache_clear()
        config.project_path.cache_clear()
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, resource.getrlimit(resource.RLIMIT_DATA)[1]))
        os.chdir(root)
        sys.path.insert(0, str(root))
        checkout = Checkout()
        checkout.adopt()
        return Project(checkout)

    def call(files, work):
        def guarded():
            try:
                project = enter()
                run = run_suite(project.checkout, Plan(PATIENCE, PATIENCE, trace=True))
                assert run.complete, run.error
                return work(project, run), None
            except Exception:
                return None, traceback.format_exc()

        root.mkdir(exist_ok=True)
        for path, text in {"pytest.ini": "[pytest]\n", **files}.items():
            (root / path).write_text(textwrap.dedent(text).lstrip("\n"))
        result, error = forks.in_fork(guarded, PATIENCE) or (None, "the fork died or hung")
        assert not error, error
        return result

    return call
