import itertools
import signal

from pforge.engine.process import forks, processes
from pforge.engine.trials.heartbeat import Heartbeat


def test_a_fork_is_overdue_only_for_the_time_in_which_it_had_a_core(monkeypatch):
    """The fork never answers. It is said to have been queued for ten more seconds at each of the first looks."""
    heartbeat, looks = Heartbeat(), itertools.count()

    def work(_link):
        heartbeat.beat(7, 0)
        signal.pause()

    def seconds_queued(_pid):
        look = next(looks) if heartbeat.stopped_at == 7 else 0
        return 10 * look if look < 6 else 0

    monkeypatch.setattr(processes, "seconds_queued", seconds_queued)
    assert list(heartbeat.follow(work, forks.now() + 60)) == []
    assert (heartbeat.stopped_at, next(looks) > 6) == (7, True)
