"""The fleet's scheduling decisions, as pure functions: which jobs run, and how many processes each worker keeps."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pforge.records.base import Record

FEWEST_JOBS, JOBS_PER_PROCESS = 4, 2
YOUNG_SECONDS, CROWDING = 15.0, 4


class Worker(Record):
    version: Literal[1] = 1
    id: str
    name: str  # Celery's node name, which two workers may share
    agents: list[str]
    processes: int
    most: int  # the concurrency that the worker was started with
    resizable: bool = True
    working: list[str] = []  # the agent of each running task
    idle: bool = False  # no work for a job in PFORGE_IDLE_SECONDS
    key: str = ""  # a digest that tells signing keys apart


class Ticket(NamedTuple):
    job: str
    project: str
    since: float


def room(workers: Sequence[Worker], running: Sequence[Ticket], now: float, entropy: float) -> int:
    """How many more jobs may start.

    Few jobs run at once, so that their engines stay warm, and fewer still when `entropy` shows recent crashes. Old
    jobs count only towards a limit CROWDING times higher, so that long searches do not keep short ones waiting.
    """
    processes = sum(worker.most for worker in workers if "fixer" in worker.agents)
    slots = round(max(FEWEST_JOBS, JOBS_PER_PROCESS * processes) * (1 - entropy / 2))
    young = sum(now - ticket.since < YOUNG_SECONDS for ticket in running)
    return max(min(slots - young, CROWDING * slots - len(running)), 0)


def next_jobs(waiting: Sequence[Ticket], running: Sequence[Ticket], count: int) -> list[Ticket]:
    """Projects take turns, the one with the fewest running jobs first; each project's jobs keep their order."""
    load, ranked = Counter(ticket.project for ticket in running), []
    for ticket in sorted(waiting, key=lambda ticket: ticket.since):
        ranked.append((load[ticket.project], ticket))
        load[ticket.project] += 1
    return [ticket for _, ticket in sorted(ranked, key=lambda pair: pair[0])[:count]]


def resize(workers: Sequence[Worker], backlog: Mapping[str, int]) -> dict[str, int]:
    """By how many processes each worker's pool should grow, or shrink."""
    names = Counter(worker.name for worker in workers)
    servers = Counter(agent for worker in workers for agent in worker.agents)
    changes = {}
    for worker in workers:
        if not worker.resizable or names[worker.name] > 1:  # Celery addresses a pool by its worker's name
            continue
        share = sum(backlog.get(agent, 0) / servers[agent] for agent in worker.agents)
        wanted = min(len(worker.working) + math.ceil(share), worker.most)
        if wanted > worker.processes:
            changes[worker.name] = wanted - worker.processes
        elif worker.idle and not share and worker.processes > 1:
            changes[worker.name] = -1
    return changes
