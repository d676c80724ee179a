import os
import signal
import sys

import pytest
from hypothesis import settings

from fleets import NO_REDIS, REDIS, Fleet
from models import APIS, StandIn
from support import BASE, Project, has_level
from wheels import make_index

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it, and children would too
# A second engine costs a sixth more, so only the tests of the search and of running several processes get one.
ALL_ENGINES = {"fleet", "runtime", "sandbox", "test_choice", "test_django", "test_faults", "test_interruption"}
ALL_ENGINES |= {"test_limits", "test_mcp", "test_settings", "test_slowness", "test_suites", "test_watch"}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail each test that would be skipped, as CI does")


def fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        reason = vars(report).pop("wasxfail", None) or report.longrepr
        report.outcome, report.longrepr = "failed", f"--no-skips is given, and this was skipped: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return fail_if_skipped((yield), collector.config)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path, request):
    """The projects under repair use this interpreter, without the plugins that are installed beside pForge."""
    for name in [name for name in os.environ if name.startswith(("PFORGE_", "PYTEST_XDIST", "FORCE_COLOR", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    if ALL_ENGINES.isdisjoint([request.path.parent.name, request.path.stem]):
        monkeypatch.setenv("PFORGE_JOBS", "1")


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    return make_index(tmp_path_factory.mktemp("index"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project").write(BASE)


@pytest.fixture(params=["bubblewrap", "landlock", "audit"])
def level(request, monkeypatch):
    if not has_level(request.param):
        pytest.skip(f"this machine has no {request.param}")
    monkeypatch.setenv("PFORGE_SANDBOX", request.param)
    return request.param


@pytest.fixture(scope="session")
def redis_server():
    if not REDIS:
        pytest.skip(NO_REDIS)


@pytest.fixture
def fleet(redis_server, tmp_path):
    """With no worker yet."""
    with Fleet(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def served(redis_server, tmp_path_factory):
    """With a worker for all agents that may open any test's folder. Tests share it, so they do it no harm."""
    with Fleet(tmp_path_factory.mktemp("served"), PFORGE_ALLOWED_ROOTS=str(tmp_path_factory.getbasetemp())) as started:
        started.worker()
        yield started


def _stand_in(api, monkeypatch):
    with StandIn(api) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def server(monkeypatch):
    yield from _stand_in("openai", monkeypatch)


@pytest.fixture(params=APIS)
def either_server(request, monkeypatch):
    yield from _stand_in(request.param, monkeypatch)
