"""Replays a job's journal: reuses the recorded measurements, makes every decision again, and compares."""

import dataclasses
from collections import Counter
from typing import Any, Literal

from pydantic_core import to_json

from pforge.messaging import amp
from pforge.messaging.subscriptions import subscribers
from pforge.orchestrator.journal import Journal
from pforge.orchestrator.state import PuzzleState, fold
from pforge.records.base import Record
from pforge.reflector.adapters import describe
from pforge.reflector.bus import EventBus
from pforge.runtime.activation import Runtime
from pforge.sandbox.pool import EnginePool
from pforge.storage.store import Store, digest_of


class Replay(Record):
    version: Literal[1] = 1
    job: str
    same: bool
    difference: str = ""
    activations: dict[str, int]
    decisions: int  # the activations that were run again
    state: str  # `state` and `recorded_state` are digests of the job's state Σ
    recorded_state: str


class _OverlayStore:
    """Reads from a store, and keeps new blobs in memory, so that a replay writes nothing."""

    def __init__(self, store: Store) -> None:
        self._store, self._blobs = store, dict[str, bytes]()

    def put(self, data: bytes) -> str:
        self._blobs[digest := digest_of(data)] = data
        return digest

    def get(self, digest: str) -> bytes:
        return self._blobs[digest] if digest in self._blobs else self._store.get(digest)


def replay(store: Store, job: str) -> Replay:
    blobs: Any = _OverlayStore(store)
    runtime = Runtime(blobs, EnginePool(1), b"replay", EventBus())
    runtime.start()
    recorded, replayed, difference = Journal(store).entries(job), list[amp.Entry](), ""
    for number, entry in enumerate(recorded, 1):
        made = entry if entry.agent == amp.USER else _replay_entry(runtime, entry, fold(job, replayed))
        if made is None:
            difference = f"Entry {number}: no message called for the {entry.agent} agent."
            break
        replayed.append(made)
        if made is not entry:
            difference = f"Entry {number}: the {entry.agent} agent had said {_said(entry)}, and now says {_said(made)}."
            break
    state, recorded_state = _digest(fold(job, replayed)), _digest(fold(job, recorded))
    agents = [entry.agent for entry in replayed if entry.agent != amp.USER]
    return Replay(
        job=job,
        same=not difference and state == recorded_state,
        difference=difference,
        activations=Counter(agents),
        decisions=sum(runtime.agents[name].decides for name in agents),
        state=state,
        recorded_state=recorded_state,
    )


def _replay_entry(runtime: Runtime, entry: amp.Entry, state: PuzzleState) -> amp.Entry | None:
    cause = state.sent.get(entry.cause)
    if not cause or all(subscription.agent != entry.agent for subscription in subscribers(cause.payload.topic)):
        return None
    agent = runtime.agents[entry.agent]
    assert state.opened
    if not agent.decides or ("llm.call" in agent.capabilities and runtime.request(state.opened.request).settings.model):
        return entry  # what a model has said is a measurement too
    made = runtime.make_entry(agent, cause, state).model_copy(update={"clock": entry.clock})
    if (made.deltas, len(made.messages)) != (entry.deltas, len(entry.messages)):
        return made
    pairs = zip(entry.messages, made.messages, strict=True)
    return entry if all(old.payload.model_dump_json() == new.payload.model_dump_json() for old, new in pairs) else made


def _said(entry: amp.Entry) -> str:
    return "; ".join(map(describe, entry.messages)) or "nothing"


def _digest(state: PuzzleState) -> str:
    """Signatures and times of day are no part of Σ."""
    fields = {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
    ordered = {"sent": list(state.sent), "handled": sorted(state.handled), "sites": sorted(map(repr, state.sites))}
    return digest_of(to_json({**fields, **ordered}))
