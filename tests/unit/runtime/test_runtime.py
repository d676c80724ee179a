"""Agents on a real store and real engines, with the messages delivered by hand."""

import contextlib
import random
import time

import pytest

from pforge.agents.base_agent import Phase
from pforge.errors import PForgeError
from pforge.intake.request import make_request
from pforge.messaging import amp
from pforge.messaging.capabilities import LIFETIME_SECONDS, Authority, Refused
from pforge.messaging.subscriptions import AGENTS, subscribers
from pforge.planning import efficiency
from pforge.records.results import FixResult
from pforge.reflector.bus import EventBus
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.headless import HeadlessReflector
from pforge.runtime.activation import Runtime
from pforge.runtime.registry import AGENT_CLASSES
from pforge.runtime.replay import replay
from pforge.sandbox.pool import EnginePool
from pforge.settings import Settings
from pforge.storage.local import LocalStore
from pforge.storage.store import load
from support import MENDED, added


@pytest.fixture
def runtime(project):
    with contextlib.closing(EnginePool(2)) as pool:
        runtime = Runtime(LocalStore(project.root / ".pforge"), pool, b"key", EventBus())
        runtime.start()
        yield runtime


@pytest.fixture
def opened(runtime, project):
    return runtime.open_job("job", make_request(project.root, runtime.store.blobs, Settings(), []))[0]


def deliver_all(runtime, first, chance):
    """Every message is delivered twice, in any order."""
    pending, seen = [first], {first.id}
    while pending:
        envelope = pending.pop(chance.randrange(len(pending)))
        for subscription in subscribers(envelope.payload.topic):
            for answer in runtime.activate(subscription.agent, envelope):
                pending += [] if answer.id in seen else [answer, answer]
                seen.add(answer.id)
    return load(runtime.store, FixResult, runtime.journal.state("job").closed.result)


def test_duplicates_and_reordering_change_no_result(runtime, opened):
    assert added(deliver_all(runtime, opened, random.Random(1))) == ["return zones * rate + fee"]
    activations = runtime.journal.state("job").activations
    assert (activations["observer"], activations["spec_oracle"], activations["summarizer"]) == (1, 2, 1)


def test_an_agent_without_the_capability_cannot_do_the_work(runtime, opened, monkeypatch):
    monkeypatch.setattr(AGENT_CLASSES["fixer"], "capabilities", ("fs.read", "exec.test"))
    result = deliver_all(runtime, opened, random.Random(1))
    assert (result.status, result.message) == ("blocked", "The fixer agent lacks the capability fs.write.")


def test_few_agents_may_make_a_tree_and_deciders_may_not_run_code():
    assert set(AGENT_CLASSES) == set(AGENTS)
    writers = [name for name, agent in AGENT_CLASSES.items() if "fs.write" in agent.capabilities]
    assert writers == ["observer", "fixer", "conflict_detector", "backtracker"]
    assert not any("exec.test" in agent.capabilities for agent in AGENT_CLASSES.values() if agent.decides)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"job": "other"}, "another job"),
        ({"sender": "planner"}, "carries the token of user"),
        ({"payload": amp.JobOpened(project="/elsewhere", request="0")}, "forged"),
    ],
)
def test_a_tampered_message_is_refused(runtime, opened, changes, words):
    with pytest.raises(Refused, match=words):
        runtime.agents["recovery"].read_amp(opened.model_copy(update=changes).model_dump_json())


def test_a_token_needs_the_right_key_and_expires(monkeypatch):
    token = Authority(b"key").issue("fixer", "job", ("fs.read",))
    Authority(b"key").check(token, "job", "fs.read")
    for authority, presented in [
        (Authority(b"other"), token),
        (Authority(b"key"), token.model_copy(update={"capabilities": ("fs.write",)})),
    ]:
        with pytest.raises(Refused, match="forged"):
            authority.check(presented, "job")
    later = time.time() + LIFETIME_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(Refused, match="expired"):
        Authority(b"key").check(token, "job")


def test_an_agent_goes_through_its_phases_and_does_no_work_once_retired(runtime, opened):
    agent, phases = runtime.agents["recovery"], []
    for step in (
        lambda: None,
        lambda: runtime.activate("recovery", opened),
        agent.on_tick,
        runtime.stop,
    ):
        step()
        phases.append(agent.phase)
    assert phases == [Phase.WARMUP, Phase.ACTIVE, Phase.QUIESCENT, Phase.RETIRED]
    with pytest.raises(PForgeError, match="retired"):
        agent.on_startup()


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("postgres://app:hunter22@db/shop", "postgres://app:[redacted]@db/shop"),
        ("{'password': 'hunter22'}", "{'password': '[redacted]'}"),
        ("Authorization: Bearer " + "x" * 30, "Authorization: Bearer [redacted]"),
        ("got value-from-environment", "got [redacted]"),
        ("host=db password=swordfish user=me", "host=db password=[redacted] user=me"),
        ("password=ab&cd9 and Pwd=p@ss;w0rd;User Id=me;", "password=[redacted] and Pwd=[redacted];User Id=me;"),
        ("GET /?api_key=a1b2c3&page=2.", "GET /?api_key=[redacted]&page=2."),
        ("Login(DB_PASS=hunter22, pwd=b'it\"s me')", "Login(DB_PASS=[redacted], pwd=b'[redacted]')"),
        ("client_secret: 9f8e7d6c, token=ab12cd34ef56gh", "client_secret: [redacted], token=[redacted]"),
        *(
            (code, code)
            for code in (
                "token = tokens[0]",
                "connect(password=password, api_key=keys[0], secret=None)",
                "password = sha256(text)",
                "def login(password: str): return password==other",
                "'password=' + word + '&'",
                "password: too short",
            )
        ),
    ],
)
def test_secrets_are_redacted_as_a_message_is_made(monkeypatch, text, left):
    monkeypatch.setenv("TRAM_SECRET", "value-from-environment")
    assert amp.JobEnded(reason="blocked", cause=text).cause == left


def test_a_message_is_read_as_it_was_signed_whatever_secrets_the_reader_has(runtime, opened, monkeypatch):
    (sent,) = runtime.end_job("job", amp.JobEnded(reason="blocked", cause="an ordinary word"))
    monkeypatch.setenv("TRAM_SECRET", "ordinary")
    assert runtime.agents["summarizer"].read_amp(sent.model_dump_json()).payload.cause == "an ordinary word"


def test_a_replay_reaches_the_same_state_and_notices_a_decision_that_differs(runtime, opened, monkeypatch):
    deliver_all(runtime, opened, random.Random(2))
    found, state = replay(runtime.store, "job"), runtime.journal.state("job")
    assert (found.same, found.state) == (True, found.recorded_state)
    assert {**found.activations, "user": 1} == state.activations
    monkeypatch.setattr(efficiency, "EDIT_PRICE", 5.0)
    found = replay(runtime.store, "job")
    assert (found.same, "efficiency_analyst agent had said" in found.difference) == (False, True)
    assert found.state != found.recorded_state


def test_self_repair_collects_blobs_and_leaves_all_that_a_job_needs(runtime, opened):
    result, stray = deliver_all(runtime, opened, random.Random(1)), runtime.store.put(b"stray")
    assert runtime.agents["self_repair"].collect(runtime.store, grace=0) >= 1
    assert runtime.store.blobs.find(stray) is None
    assert runtime.store.get(result.files[0].after) == MENDED.encode()
    assert replay(runtime.store, "job").same


def test_a_crashing_reflector_harms_no_other():
    class Crashing(HeadlessReflector):
        def on_agent_event(self, event):
            raise RuntimeError

    bus = EventBus(Crashing(), sound := HeadlessReflector())
    for _ in range(2):
        bus.publish(RuntimeEvent(type="progress", source="observer"))
    assert [event.sequence for event in sound.events] == [1, 2]
