"""Each formula, by the decision that it changes."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as some

from pforge.agents.base_agent import Context, seal
from pforge.agents.registry import AGENT_CLASSES
from pforge.messaging import amp
from pforge.messaging.capabilities import Authority
from pforge.messaging.records import (
    Deltas,
    Edit,
    Environment,
    Failure,
    Observation,
    Outcome,
    Request,
    Survivor,
    Suspect,
    Verdict,
    Violation,
)  # fmt: skip
from pforge.orchestrator.knapsack import UNITS, pack
from pforge.orchestrator.state import fold
from pforge.sandbox.workspace import Workspace
from pforge.settings import Settings

AUTHORITY = Authority(b"key")
ENVIRONMENT = Environment(python="", python_version="", pytest_version="", sandbox="audit")
BROKE_A_TEST = Verdict(violations=[Violation(constraint="tests", witness="it broke one")])


def suspect(line, chance, probe="quick", in_loop=False):
    facts = {"path": "a.py", "column": 0, "function": "f", "text": "", "witnesses": [], "tests": "3", "imported": False}
    return Suspect(line=line, chance=chance, probes=[probe], in_loop=in_loop, **facts)


def survivor(name, score, line=1, mends=2, leaves=0):
    edit = Edit(op_id=name, path="a.py", line=line, function="f", start=0, end=0, data="", reason="", strategy="")
    return Survivor(edit=edit, score=score, mends=mends, leaves=leaves)


class Job:
    """The real planner and analyst over a journal in memory. The test plays the agents that measure."""

    def __init__(self, *suspects, deadline=None):
        failing = {"file": "t.py", "status": "failed", "failure": Failure(kind="AssertionError")}
        tests = [Outcome(key=key, id=key, cost=cost, **failing) for key, cost in (("quick", 0.0005), ("slow", 0.05))]
        self.observation, self.entries = Observation(tests=tests, suspects=suspects), []
        self.note("recovery", [amp.EnvReady(environment=ENVIRONMENT, tree="t0", deadline=deadline)])
        self.first = self.measured("observer", amp.ObsTick(tree="t0", observation="o", tests=2, gaps=2))

    def note(self, agent, messages, deltas=None, cause=None):
        cause = cause or str(len(self.entries))
        envelopes = seal(AUTHORITY, "job", agent, cause, messages)
        self.entries.append(
            amp.Entry(agent=agent, cause=cause, messages=envelopes, deltas=deltas or Deltas(), clock=2.0)
        )

    def decide(self, agent, message):
        request = Request(goal="fix", project="", name="", tree="t0", pytest_args=[], settings=Settings())
        context = Context(
            fold("job", self.entries), Workspace(None, None, request, None), lambda _: self.observation, None
        )
        messages = AGENT_CLASSES[agent](AUTHORITY).handle(message, context).messages
        self.note(agent, messages)
        return messages

    def measured(self, agent, message, deltas=None):
        self.note(agent, [message], deltas)
        return self.decide("planner", self.decide("efficiency_analyst", message)[0])

    def answer(self, *survivors, shards=None, more=False):
        """Report on the open shards; the survivors come from the first."""
        round_ = fold("job", self.entries).round
        for identity in [identity for identity in round_.tasks if identity not in round_.reports][:shards]:
            count = len(round_.tasks[identity].actions)
            facts = {"routes": ["swap"] * count, "sizes": [40] * count, "deeper": [False] * count, "more": more}
            report = amp.PatchApplied(survivors=survivors, trees={one.edit.op_id: "t1" for one in survivors}, **facts)
            self.note("fixer", [report], cause=identity)
            survivors = ()
        return self.decide("planner", report)

    def check(self, request, verdict, waste=0):
        checked = amp.SpecChecked(edit=request.edit, tree=request.tree, verdict=verdict, environment=ENVIRONMENT)
        return self.measured("spec_oracle", checked, Deltas(waste=waste))


def sites(tasks):
    return {action.suspect for task in tasks for action in task.actions}


@given(some.lists(some.tuples(some.integers(1, 50), some.integers(1, UNITS + 9)), max_size=7))
def test_the_knapsack_is_as_good_as_trying_every_subset(items):
    def total(chosen, part):
        return sum(item[part] for item in chosen)

    subsets = (subset for size in range(len(items) + 1) for subset in itertools.combinations(items, size))
    packed = [items[position] for position in pack(items, UNITS)]
    assert total(packed, 1) <= UNITS
    assert total(packed, 0) == max(total(subset, 0) for subset in subsets if total(subset, 1) <= UNITS)


def test_a_cheap_probe_goes_before_a_likelier_line_with_a_dear_one():
    job = Job(suspect(1, 0.4, "slow"), *(suspect(line, 0.1) for line in range(2, 8)))
    assert sites(job.first) == set(range(1, 7))


def test_cvar_puts_off_a_line_whose_candidates_may_never_end():
    job = Job(suspect(1, 0.3, "slow", in_loop=True), suspect(2, 0.25, "slow"), suspect(3, 0.25, "slow"))
    assert sites(job.first) == {1, 2}


def test_nothing_is_decided_until_the_wave_closes_and_then_the_best_survivor_wins():
    job = Job(suspect(1, 0.5), suspect(2, 0.5))
    assert not job.answer(survivor("early", 0.6), shards=1)
    assert job.answer(survivor("late", 0.9))[0].edit.op_id == "late"


def test_the_search_goes_on_while_an_untried_line_could_beat_the_survivor():
    lines = [suspect(line, 0.01) for line in range(100)]
    assert isinstance(Job(*lines).answer(survivor("poor", 0.001))[0], amp.FixTask)
    assert isinstance(Job(*lines).answer(survivor("good", 0.1))[0], amp.SpecRequested)


def test_a_refuted_patch_is_not_tried_again_and_its_shard_is_searched_further():
    job = Job(suspect(1, 1.0))
    tasks = job.check(job.answer(survivor("wrong", 0.9), more=True)[0], BROKE_A_TEST)
    assert (tasks[0].refuted, tasks[0].actions[0].depth) == (["wrong"], 0)
    assert job.answer() == [amp.JobEnded(reason="exhausted")]


@pytest.mark.parametrize(("remaining", "step"), [(1, amp.ObsRequested), (200, amp.JobEnded)])
def test_a_partial_patch_is_built_on_only_if_it_raises_efficiency(remaining, step):
    job = Job(suspect(1, 1.0))
    verdict = Verdict(mended=["quick"], remaining=[str(number) for number in range(remaining)], complete=True)
    assert isinstance(job.check(job.answer(survivor("half", 0.9, mends=1, leaves=1))[0], verdict)[0], step)


def test_entropy_sends_refuted_lines_to_cold_trials_and_at_last_ends_the_job():
    def after(waste):
        job = Job(suspect(1, 1.0))
        return job.check(job.answer(survivor("wrong", 0.9), more=True)[0], BROKE_A_TEST, waste)[0]

    assert [after(1).actions[0].cold, after(3).actions[0].cold] == [False, True]
    assert after(12) == amp.JobEnded(reason="budget")


def test_the_supervisor_ends_a_job_at_qed_and_at_its_deadline():
    job = Job(suspect(1, 1.0))
    proven = Verdict(mended=["quick", "slow"], complete=True)
    assert job.check(job.answer(survivor("right", 0.9))[0], proven) == [amp.JobEnded(reason="proven")]
    assert Job(suspect(1, 1.0), deadline=1.0).first == [amp.JobEnded(reason="time")]
