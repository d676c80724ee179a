"""A suite that uses xdist is split among workers."""

import pytest

from fleets import Fleet
from pforge.fleet.helpers import WITHDRAWN, FleetHelpers
from pforge.records.runs import Share
from support import CONFIG, TESTS

SECRET = "s3cr3t-of-the-tram-9f27"
SPLIT = CONFIG + 'addopts = "-p xdist -n 2"\n[tool.pforge]\njobs = 1\n'
APART = "import sys\ndef test_apart():\n    assert not hasattr(sys, 'was_here')\n    sys.was_here = True\n"
LEAKING = "def test_key():\n    assert fare(3, 5, 4) == 19, open('.env').read()\n"


@pytest.fixture
def fleet(redis_server, tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


def answers(fleet):
    return [fleet.hub.redis.get(key).decode() for key in fleet.hub.redis.scan_iter("pforge:note:share:*")]


def test_another_worker_runs_a_share_and_no_secret_goes_through_redis(fleet, project):
    """The two `test_apart` pass only in different processes, and the failure is in the smaller file."""
    many = "".join(f"def test_{number}(): pass\n" for number in range(5))
    files = {"tests/test_fares.py": TESTS + APART + LEAKING, "tests/test_later.py": APART + many}
    project.write({**files, "pyproject.toml": SPLIT, ".env": f"TRAM_TOKEN={SECRET}\n", ".gitignore": ".env\n"})
    for worker in [fleet.worker(processes=2, wait=False) for _ in range(2)]:
        fleet.joined(worker)

    result = fleet.fix(project.root)

    assert (result["status"], result["passed"]) == ("fixed", 10)
    assert [answer != WITHDRAWN for answer in answers(fleet)] == [True, True]  # the observation and the proof
    assert SECRET.encode() not in fleet.everything()


def test_a_share_is_run_once_by_a_helper_or_else_by_the_worker_that_offered_it(fleet):
    def die():
        raise MemoryError

    helpers = FleetHelpers(fleet.hub, "here", lambda: False, lambda *_: None)
    taken, declined, lost, late = (helpers.offer("job", Share(tree="", seconds=1, options={}), "") for _ in range(4))
    assert (helpers.take(taken, lambda: "theirs"), helpers.take(declined, lambda: None)) == (True, False)
    with pytest.raises(MemoryError):  # its lease is left to expire
        helpers.take(lost, die)

    found = [helpers.collect(ticket, lambda: "own") for ticket in (taken, declined, lost, late)]

    assert (found, helpers.take(late, die)) == (["theirs", "own", "own", "own"], False)
