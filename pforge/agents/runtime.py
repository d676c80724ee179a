"""Runs the agents of one process: drives their phases, and turns a delivery into one journal entry."""

import functools
from collections.abc import Iterable

from pforge.agents.base_agent import BaseAgent, Context, Reply, seal
from pforge.agents.registry import AGENT_CLASSES
from pforge.errors import PForgeError
from pforge.messaging import amp
from pforge.messaging.capabilities import Authority
from pforge.messaging.records import Observation, Request
from pforge.orchestrator.journal import Journal
from pforge.orchestrator.state import PuzzleState
from pforge.reflector.bus import EventBus
from pforge.reflector.events import AgentHealthEvent, RuntimeEvent
from pforge.sandbox.pool import EnginePool
from pforge.sandbox.workspace import Workspace
from pforge.storage.store import Store, load, save

USER = "user"


class Runtime:
    def __init__(self, store: Store, pool: EnginePool, key: bytes, bus: EventBus) -> None:
        self.store, self.pool, self.bus = store, pool, bus
        self.journal, self.authority = Journal(store), Authority(key)
        self.agents: dict[str, BaseAgent] = {}
        self._request = functools.lru_cache(maxsize=16)(functools.partial(load, store, Request))
        self._observation = functools.lru_cache(maxsize=4)(functools.partial(load, store, Observation))

    def start(self, names: Iterable[str] = AGENT_CLASSES) -> None:
        for name in names:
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
        opened = amp.JobOpened(project=request.project, request=save(self.store, request), spent=spent)
        entry = self.journal.commit(
            job, amp.Entry(agent=USER, cause=job, messages=seal(self.authority, job, USER, job, [opened]))
        )
        assert entry
        return entry.messages

    def activate(self, name: str, text: str) -> list[amp.Envelope]:
        """The messages to publish. A second delivery of the same message gets those of the first."""
        agent = self.agents[name]
        envelope = agent.read_amp(text)
        entry = self.journal.committed(envelope.job, name, envelope.id)
        while entry is None:
            state = self.journal.state(envelope.job)
            reply = self._reply(agent, envelope.payload, state)
            made = amp.Entry(
                agent=name, cause=envelope.id, messages=agent.send_amp(envelope, reply.messages), deltas=reply.deltas
            )
            entry = self.journal.commit(envelope.job, made, state.length if agent.decides else None)
        return entry.messages

    def _reply(self, agent: BaseAgent, message: amp.Payload, state: PuzzleState) -> Reply:
        closing = isinstance(message, amp.JobEnded)
        if state.ended and not closing:
            return Reply()
        try:
            return agent.work(message, self._context(agent, state))
        except PForgeError as error:
            if closing or self.pool.closed:
                raise
            return Reply([amp.JobEnded(reason=amp.StopReason.BLOCKED, cause=error.cause, remedy=error.remedy)])

    def _context(self, agent: BaseAgent, state: PuzzleState) -> Context:
        def progress(done: int, total: int) -> None:
            self.bus.publish(
                RuntimeEvent(type="progress", source=agent.name, data={"job": state.job, "done": done, "total": total})
            )

        assert state.opened
        grant = self.authority.issue(agent.name, state.job, agent.capabilities)
        require = functools.partial(self.authority.check, grant, state.job)
        interpreter = (state.environment.python, state.environment.sandbox) if state.environment else None
        workspace = Workspace(self.store, self.pool, self._request(state.opened.request), require, interpreter)
        return Context(state, workspace, self._observation, progress)
