"""Creates pytest-django's test database once in a warm session, so that no fork has to run the migrations again."""

from __future__ import annotations

import contextlib
import sys
import threading
from typing import Any

from .records import Brief
from .runner import Runner, fixtures_of, is_the_projects

FIXTURE = "django_db_setup"


class Database:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._made_after: int | None = None

    def provide(self, brief: Brief, suites_run: int) -> bool:
        """Create the database if need be (every run of the suite drops it), and return whether it was created."""
        if suites_run == self._made_after or "pytest_django" not in sys.modules:
            return False
        self._made_after, state = suites_run, self._runner.setup_state
        passing = (self._runner.items.get(test.key) for test in brief.tests.values() if test.status == "passed")
        if (item := next(filter(_needs_only_the_database, filter(None, passing)), None)) is None:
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


def _needs_only_the_database(item: Any) -> bool:
    """Not if the test has session fixtures of the project's: they may have to run first, and may hold the bug."""
    if not hasattr(item, "_fixtureinfo"):
        return False
    fixtures = fixtures_of(item)
    session_wide = {
        name for name, fixture in fixtures.items() if fixture.scope == "session" and is_the_projects(fixture)
    }
    asks = FIXTURE in fixtures or item.get_closest_marker("django_db") or getattr(item.cls, "databases", None)
    return bool(asks) and session_wide <= {FIXTURE}
