"""Runs jobs on a fleet while breaking it. The tests run a short version, and `benchmarks/fleet.py` a long one."""

import contextlib
import itertools
import random
import time
from collections import Counter
from dataclasses import dataclass, field

import psutil

from pforge.messaging.subscriptions import subscribers
from pforge.orchestrator.journal import Journal
from pforge.tasks.base.publishing import send
from support import BASE, Project

SLIPS = [
    "zones * rate - fee", "zones + rate + fee", "zones * fee + fee", "zones * rate * fee", "zones * rate + fee + 1",
    "zones * rate", "zones // rate + fee",
]  # fmt: skip
# Under the audit sandbox nothing keeps a test from the process that started its engine.
POISON = """
import os, signal, psutil


def test_kills_its_worker():
    family = psutil.Process().parents()
    host = next(one for one in family if not any(part.endswith("boot.py") for part in one.cmdline()))
    assert "worker" in " ".join(host.cmdline())
    os.kill(host.pid, signal.SIGKILL)
"""


def slipped(folder, number):
    source = f"def fare(zones, rate, fee):\n    return {SLIPS[number % len(SLIPS)]}\n"
    return Project(folder / f"tram{number}").write({**BASE, "tram/fares.py": source})


def poisoned(folder):
    return Project(folder / "poison").write({**BASE, "tests/test_poison.py": POISON}).configure('sandbox = "audit"')


@dataclass
class Outcome:
    results: dict[str, object] = field(default_factory=dict)
    faults: Counter = field(default_factory=Counter)
    stall: float = 0.0  # the longest that a running job's journal did not grow


class Chaos:
    def __init__(self, fleet, seed, workers=2):
        self._fleet, self._chance = fleet, random.Random(seed)
        self._workers = [fleet.worker(processes=2, wait=False) for _ in range(workers)]
        for worker in self._workers:
            fleet.joined(worker)

    def run(self, jobs, pause, faults=None, seconds=1800):
        """Every kind of fault comes once before any comes again, `pause` seconds apart on average."""
        fleet, outcome, grown = self._fleet, Outcome(), {}
        kinds = [self.kill_child, self.kill_worker, self.restart_redis, self.duplicate]
        rounds = (self._chance.sample(kinds, len(kinds)) for _ in itertools.count())
        coming = itertools.islice(itertools.chain.from_iterable(rounds), faults)
        start = due = time.monotonic()
        due += pause / 2
        while len(outcome.results) < len(jobs):
            now = time.monotonic()
            assert now - start < seconds, f"unfinished: {set(jobs) - outcome.results.keys()}"
            for ticket in fleet.hub.job_queue.running():
                length = fleet.hub.redis.llen(f"pforge:journal:{ticket.job}")
                if grown.get(ticket.job, (None,))[0] != length:
                    grown[ticket.job] = length, now
                if jobs.get(ticket.job):
                    outcome.stall = max(outcome.stall, now - grown[ticket.job][1])
            outcome.results.update(
                {job: fleet.result(job) for job in jobs if job not in outcome.results and fleet.stored_result(job)}
            )
            if now > due and (fault := next(coming, None)):
                fault()
                outcome.faults[fault.__name__] += 1
                due = time.monotonic() + self._chance.uniform(0.5, 1.5) * pause
            time.sleep(0.2)
        return outcome

    def kill_child(self):
        with contextlib.suppress(psutil.Error, IndexError):
            children = [child for worker in self._workers for child in psutil.Process(worker.pid).children()]
            self._chance.choice([child for child in children if child.children()] or children).kill()

    def kill_worker(self):
        """Its place is taken by a new one, as under a restart policy."""
        self._fleet.kill(self._workers.pop(self._chance.randrange(len(self._workers))))
        self._workers.append(self._fleet.worker(processes=2, wait=False))

    def restart_redis(self):
        self._fleet.restart_redis()

    def duplicate(self):
        """Every message of a running job comes again, handled or not, and so does its call."""
        for ticket in self._fleet.hub.job_queue.running()[:1]:
            for envelope in self._fleet.state(ticket.job).sent.values():
                for subscription in subscribers(envelope.payload.topic):
                    send(self._fleet.app, subscription, envelope)
            self._fleet.app.send_task(
                "pforge.fix", kwargs={"project": ticket.project}, task_id=ticket.job, ignore_result=True
            )

    def survivors(self):
        return [worker for worker in self._workers if worker.poll() is None]


def closings(fleet, job):
    messages = (one for entry in Journal(fleet.hub.store).entries(job) for one in entry.messages)
    return sum(one.payload.topic == "JOB.CLOSED" for one in messages)
