"""Runs the agents of one process: drives their phases, and turns a delivery into one journal entry."""

import contextlib
import functools
import time
from collections.abc import Callable, Container, Iterable
from contextlib import AbstractContextManager

from pforge.agents.base_agent import BaseAgent, Context, Reply, seal
from pforge.errors import PForgeError
from pforge.messaging import amp
from pforge.messaging.capabilities import Authority
from pforge.orchestrator.journal import Journal
from pforge.orchestrator.state import PuzzleState
from pforge.records.environment import Placement
from pforge.records.observation import Observation
from pforge.records.patches import Survivor
from pforge.records.request import Request
from pforge.records.results import FixResult, StopReason
from pforge.recovery.preparation import local_placement
from pforge.reflector.adapters import patch_found
from pforge.reflector.bus import EventBus
from pforge.reflector.events import AgentHealthEvent, RuntimeEvent
from pforge.runtime.registry import AGENT_CLASSES
from pforge.sandbox.pool import EnginePool
from pforge.sandbox.workspace import Helpers, Workspace
from pforge.storage.store import Store, load, save

# Gives a job's placement on this machine. The job's tests may run there until the context exits.
Host = Callable[[Request], AbstractContextManager[Placement]]


def _own_host(request: Request) -> AbstractContextManager[Placement]:
    return contextlib.nullcontext(local_placement(request))


class Runtime:
    def __init__(self, store: Store, pool: EnginePool, key: bytes, bus: EventBus, host: Host = _own_host) -> None:
        self.store, self.pool, self.bus, self.host = store, pool, bus, host
        self.journal, self.authority = Journal(store), Authority(key)
        self.models: Container[str] | None = None  # the models that a job may name; None for any
        self.helpers: Helpers | None = None
        self.agents: dict[str, BaseAgent] = {}
        self.request = functools.lru_cache(maxsize=64)(functools.partial(load, store, Request))
        self._observation = functools.lru_cache(maxsize=4)(functools.partial(load, store, Observation))

    def start(self, names: Iterable[str] = AGENT_CLASSES) -> None:
        for name in (name for name in names if name not in self.agents):
            self.agents[name] = AGENT_CLASSES[name](self.authority)
            self.agents[name].on_startup()
            self.bus.publish(RuntimeEvent(type="agent_registered", source=name))

    def tick(self, name: str) -> None:
        scores = self.agents[name].on_tick()
        self.bus.publish(AgentHealthEvent(source=name, scores=scores, phase=self.agents[name].phase))

    def stop(self) -> None:
        for name, agent in self.agents.items():
            agent.on_shutdown()
            self.bus.publish(RuntimeEvent(type="agent_unregistered", source=name))

    def open_job(self, job: str, request: Request, spent: float = 0.0) -> list[amp.Envelope]:
        """`spent` is what opening the job has taken of its time limit."""
        opened = amp.JobOpened(project=request.project, request=save(self.store, request))
        return self._commit_as_user(job, amp.OPEN, opened, spent)

    def end_job(self, job: str, ended: amp.JobEnded) -> list[amp.Envelope]:
        return self._commit_as_user(job, amp.END, ended)

    def close_job(self, job: str, cause: str, remedy: str) -> list[amp.Envelope]:
        """Close a job as blocked. This is the last resort, for when the summarizer has failed."""
        opened = self.journal.state(job).opened
        assert opened
        result = FixResult(
            job=job, project=opened.project, status="blocked", stopped=StopReason.BLOCKED, message=cause, remedy=remedy
        )
        closed = amp.JobClosed(status=result.status, result=save(self.store, result))
        return self._commit_as_user(job, amp.CLOSE, closed)

    def activate(self, name: str, envelope: amp.Envelope) -> list[amp.Envelope]:
        """Run an agent on a message, commit its replies and return them. A redelivery gets the same replies."""
        agent, job = self.agents[name], envelope.job
        entry = self.journal.committed(job, name, envelope.id)
        while entry is None:
            state = self.journal.state(job)
            if envelope.id not in state.sent:  # the job's journal has expired, or the store has lost it
                return []
            proposed = self.make_entry(agent, envelope, state)
            if not agent.decides and envelope.id not in self.journal.state(job).sent:
                return []
            entry = self.journal.commit(job, proposed, state.length if agent.decides else None)
        return entry.messages

    def make_entry(self, agent: BaseAgent, envelope: amp.Envelope, state: PuzzleState) -> amp.Entry:
        """Run the agent on a message, and return the journal entry without committing it."""
        closing, placement, began = isinstance(envelope.payload, amp.JobEnded), None, time.time()
        reply = Reply()
        try:
            if closing or not (state.ended or state.cancelled):
                assert state.opened
                request, runs_tests = self.request(state.opened.request), "exec.test" in agent.capabilities
                with self.host(request) if runs_tests else contextlib.nullcontext() as placement:
                    began = time.time()  # building an environment, or waiting for a turn, is not the job's time
                    reply = agent.work(envelope.payload, self._context(agent, state, placement, began))
        except PForgeError as error:
            if closing or self.pool.closed:
                raise
            reply = Reply([amp.JobEnded.blocked_by(error)])
        if not (closing or state.ended) and (state.cancelled or (placement and self.journal.is_cancelled(state.job))):
            reply = Reply([amp.JobEnded(reason=StopReason.CANCELLED)])
        return amp.Entry(
            agent=agent.name,
            cause=envelope.id,
            messages=agent.send_amp(envelope, reply.messages),
            deltas=reply.deltas,
            clock=state.now + time.time() - began,
            site=placement,
        )

    def workspace(self, agent: BaseAgent, job: str, request: Request, placement: Placement | None) -> Workspace:
        token = self.authority.issue(agent.name, job, agent.capabilities)
        require = functools.partial(self.authority.check, token, job)
        return Workspace(self.store, self.pool, request, require, job, placement, self.helpers)

    def _commit_as_user(self, job: str, cause: str, message: amp.Payload, clock: float = 0.0) -> list[amp.Envelope]:
        messages = seal(self.authority, job, amp.USER, cause, [message])
        entry = self.journal.commit(job, amp.Entry(agent=amp.USER, cause=cause, messages=messages, clock=clock))
        assert entry
        return entry.messages

    def _context(self, agent: BaseAgent, state: PuzzleState, placement: Placement | None, began: float) -> Context:
        def progress(done: int, total: int) -> None:
            data = {"job": state.job, "done": done, "total": total}
            self.bus.publish(RuntimeEvent(type="progress", source=agent.name, data=data))

        def show_patch(patch: Survivor) -> None:
            self.bus.publish(patch_found(state.job, agent.name, patch))

        assert state.opened
        workspace = self.workspace(agent, state.job, self.request(state.opened.request), placement)
        cancelled = functools.partial(self.journal.is_cancelled, state.job)
        started = began - state.now
        return Context(state, workspace, self._observation, progress, cancelled, started, self.models, show_patch)
