"""pytest-django's test database, made once in a warm session. Each fork would otherwise run the migrations again."""

from __future__ import annotations

import contextlib
import sys
import threading
from typing import Any

from .records import Brief
from .runner import Runner, is_the_projects

FIXTURE = "django_db_setup"


class Database:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._made_after: int | None = None

    def provide(self, brief: Brief, suites_run: int) -> bool:
        """Whether it was made just now. A suite that has run since the last time has dropped it."""
        if suites_run == self._made_after or "pytest_django" not in sys.modules:
            return False
        self._made_after, state = suites_run, self._runner.setup_state
        passing = (self._runner.items.get(test.key) for test in brief.tests.values() if test.status == "passed")
        if (item := next(filter(_needs_only_it, filter(None, passing)), None)) is None:
            return False
        threads, is_made = threading.active_count(), False
        with contextlib.suppress(Exception):
            state.teardown_exact(None)
        with contextlib.suppress(Exception):
            state.setup(item.session)
            item._initrequest()
            item._request.getfixturevalue(FIXTURE)
            sys.modules["django.db"].connections.close_all()  # each fork opens its own
            is_made = threading.active_count() == threads
        item._initrequest()
        if not is_made:
            state.teardown_exact(None)
        return is_made


def _needs_only_it(item: Any) -> bool:
    """The project's own fixtures for the whole session may have to come first, and they may hold the fault."""
    if not hasattr(item, "_fixtureinfo"):
        return False
    fixtures = {name: found[-1] for name, found in item._fixtureinfo.name2fixturedefs.items() if found}
    own = {name for name, fixture in fixtures.items() if fixture.scope == "session" and is_the_projects(fixture)}
    asks = FIXTURE in fixtures or item.get_closest_marker("django_db") or getattr(item.cls, "databases", None)
    return bool(asks) and own <= {FIXTURE}
