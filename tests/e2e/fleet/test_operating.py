"""The metrics and the webhook, on a real Redis. `test_up.py` shows them with real jobs."""

import logging
import threading
import time

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from fleets import Receiver, free_port, samples
from pforge.fleet import webhook
from pforge.fleet.connection import FleetConnection
from pforge.fleet.scheduler import Worker
from pforge.llm.meter import Meter
from pforge.reflector.events import RuntimeEvent
from pforge.settings import Settings
from pforge.workers.metrics import FleetCollector


def scraped(fleet):
    (registry := CollectorRegistry()).register(FleetCollector(FleetConnection(fleet.hub.settings, None, outage=0)))
    return samples(generate_latest(registry).decode())


def test_the_metrics_count_each_job_once_and_name_nothing_of_a_callers(fleet, monkeypatch):
    meter = Meter(fleet.hub.store, "first", Settings())
    meter.record_spend(meter.check_spend("vendor", 900), 120)
    ends = [("first", "fixed", 3), ("first", "fixed", 3), ("second", "fixed", 30), ("third", "private", None)]
    assert [fleet.hub.tally.add(*end) for end in ends] == [True, False, True, True]
    report = {"id": "private", "name": "private", "processes": 3, "most": 3}
    fleet.hub.roster.report(Worker(agents=["fixer", "planner"], working=["fixer", "fixer"], **report))
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda now=time.time: now() - 1000)
        fleet.app.send_task("pforge.fixer.warm", priority=3, ignore_result=True)
    fleet.app.send_task("pforge.fixer.warm", ignore_result=True)
    fleet.call("/private")
    fleet.hub.redis.lpush("planner", "not a message of ours")
    found = scraped(fleet)
    assert 999 < found["pforge_queue_oldest_wait_seconds", "fixer"] < 2000
    expected = {
        ("pforge_queue_backlog", "fixer"): 2,
        ("pforge_queue_oldest_wait_seconds", "planner"): 0,
        ("pforge_processes_busy", "fixer"): 2,
        ("pforge_processes_busy", "planner"): 0,
        ("pforge_processes_idle", "planner"): 1,
        ("pforge_processes_idle", "observer"): 0,
        ("pforge_jobs_open", "queued"): 1,
        ("pforge_jobs_ended_total", "fixed"): 2,
        ("pforge_time_to_patch_seconds_bucket", "2.0"): 0,
        ("pforge_time_to_patch_seconds_bucket", "5.0"): 1,
        ("pforge_time_to_patch_seconds_bucket", "40.0"): 2,
        ("pforge_time_to_patch_seconds_sum",): 33,
        ("pforge_model_tokens_total",): 120,
        ("pforge_up",): 1,
    }
    assert ({name: found[name] for name in expected}, "private" in str(found)) == (expected, False)
    fleet.kill(fleet.redis)
    assert scraped(fleet) == {("pforge_up",): 0}


def reflector(fleet, url, **options):
    settings = fleet.hub.settings.model_copy(update={"webhook_url": url, "webhook_secret": Receiver.SECRET})
    return webhook.WebhookReflector(FleetConnection(settings, fleet.home / "own"), **options)


def end(fleet, hook):
    fleet.hub.store.remember("failure:job", "It is <b>broken</b>.")
    hook.on_agent_event(RuntimeEvent(type="job_ended", source="fleet", data={"job": "job", "status": "failed"}))


@pytest.mark.parametrize(
    ("answers", "last"), [([500, 302, 204], "webhook_delivered"), ([500, 404, 503], "webhook_abandoned")]
)
def test_a_notice_is_tried_a_bounded_number_of_times_by_any_process(fleet, caplog, answers, last):
    caplog.set_level(logging.INFO, "pforge")
    with Receiver(*answers) as receiver:
        first, second = (reflector(fleet, receiver.url, pauses=[0, 0]) for _ in range(2))
        end(fleet, first)
        assert [second.post_next() for _ in range(4)] == [True, True, True, False]
        end(fleet, second)  # as after a crash
        assert not first.post_next()
    assert [(told["job"], told["status"]) for told in receiver.notices] == [("job", "failed")] * 3
    assert [record.event for record in caplog.records if record.name == "pforge"] == [*["webhook_failed"] * 2, last]


def test_a_slow_or_absent_receiver_is_given_up_on_and_its_url_is_not_logged(fleet, caplog):
    with Receiver(held := threading.Event()) as receiver:
        end(fleet, slow := reflector(fleet, receiver.url, pauses=[0], seconds=0.2))
        assert slow.post_next()
        held.set()
    absent = reflector(fleet, f"http://127.0.0.1:{free_port()}/token", pauses=[0, 3600])
    assert [absent.post_next(), absent.post_next()] == [True, False]
    assert [words in caplog.text for words in ("not answered within", "cannot be reached", "token")] == [
        True,
        True,
        False,
    ]
