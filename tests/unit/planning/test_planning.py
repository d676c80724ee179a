"""Each formula, by the decision that it changes."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pforge.agents.base_agent import Context, seal
from pforge.engine.protocol.outcomes import Outcome
from pforge.engine.protocol.suspects import Suspect
from pforge.messaging import amp
from pforge.messaging.capabilities import Authority
from pforge.orchestrator.state import fold
from pforge.planning.knapsack import UNITS, pack
from pforge.records.environment import Environment
from pforge.records.memory import Lesson
from pforge.records.observation import Observation
from pforge.records.patches import Edit, Scrutiny, Survivor
from pforge.records.pieces import Piece
from pforge.records.planning import Deltas
from pforge.records.request import Request
from pforge.records.verdicts import Verdict, Violation
from pforge.runtime.registry import AGENT_CLASSES
from pforge.sandbox.workspace import Workspace
from pforge.settings import Settings

AUTHORITY = Authority(b"key")
ENVIRONMENT = Environment(python="", python_version="", pytest_version="", sandbox="audit")
BROKE_A_TEST = Verdict(violations=[Violation(constraint="tests", witness="it broke one")])


def suspect(line, chance, probe="quick", in_loop=False, function="f", path="a.py"):
    facts = {
        "path": path,
        "column": 0,
        "function": function,
        "text": "",
        "witnesses": [],
        "tests": "3",
        "imported": False,
    }
    return Suspect(line=line, chance=chance, probes=[probe], in_loop=in_loop, **facts)


def survivor(name, score, mends=2, leaves=0, function="f", strategy="common"):
    facts = {"path": "a.py", "line": 1, "start": 0, "end": 0, "data": "", "reason": ""}
    edit = Edit(op_id=name, function=function, strategy=strategy, **facts)
    return Survivor(edits=[edit], score=score, chance=score, weight=1.0, mends=mends, leaves=leaves, site=(1, 0))


class Job:
    """The real planner, analyst and predictor over a journal in memory. The test plays the agents that measure."""

    def __init__(self, *suspects, deadline=None, lessons=(), goal="fix"):
        self.lessons, self.goal = lessons, goal
        facts = {"file": "t.py", "status": "failed" if goal == "fix" else "passed"}
        tests = [Outcome(key=key, id=key, cost=cost, **facts) for key, cost in (("quick", 0.0005), ("slow", 0.05))]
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
        request = Request(
            goal=self.goal, project="", name="", tree="t0", pytest_args=[], settings=Settings(), lessons=self.lessons
        )
        context = Context(
            fold("job", self.entries), Workspace(None, None, request, None), lambda _: self.observation, None
        )
        messages = AGENT_CLASSES[agent](AUTHORITY).handle(message, context).messages
        self.note(agent, messages)
        return messages

    def measured(self, agent, message, deltas=None):
        self.note(agent, [message], deltas)
        return self.decide("planner", self.decide("predictor", self.decide("efficiency_analyst", message)[0])[0])

    def answer(
        self, *survivors, shards=None, more=False, deeper=False, leads=(), route="swap", screened=False, **found
    ):
        """Report on the open shards; the survivors come from the first. `found` has what scrutiny finds in them."""
        round_ = fold("job", self.entries).round
        for identity in [identity for identity in round_.tasks if identity not in round_.reports][:shards]:
            count = len(round_.tasks[identity].actions)
            facts = {"routes": [route] * count, "sizes": [40] * count, "deeper": [deeper] * count}
            facts |= {"more": more, "screened": screened}
            actions = enumerate(round_.tasks[identity].actions)
            facts["leads"] = [(index, "") for index, action in actions if action.suspect in leads]
            report = amp.PatchApplied(survivors=survivors, trees={patch.op_id: "t1" for patch in survivors}, **facts)
            self.note("fixer", [report], cause=identity)
            survivors = ()
        messages = self.decide("planner", report)
        while messages and isinstance(messages[0], amp.ScrutinyRequested):
            done = amp.ScrutinyDone(
                findings={name: Scrutiny(features=found.get(name, {})) for name in messages[0].trees}
            )
            self.note("spec_oracle", [done])
            messages = self.decide("planner", done)
        return messages

    def check(self, request, verdict, waste=0):
        checked = amp.SpecChecked(patch=request.patch, tree=request.tree, verdict=verdict, environment=ENVIRONMENT)
        return self.measured("spec_oracle", checked, Deltas(waste=waste))


def sites(tasks):
    return {action.suspect for task in tasks for action in task.actions}


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(1, UNITS + 9)), max_size=7))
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
    assert job.answer(survivor("late", 0.9))[0].patch.op_id == "late"


def test_the_search_goes_on_while_an_untried_line_could_beat_the_survivor():
    lines = [suspect(line, 0.01) for line in range(100)]
    assert isinstance(Job(*lines).answer(survivor("poor", 0.001))[0], amp.FixTask)
    assert isinstance(Job(*lines).answer(survivor("good", 0.1))[0], amp.SpecRequested)


def test_scrutiny_chooses_among_survivors_and_sends_the_search_on_if_the_best_fails_it():
    lines, doubts = (
        [suspect(line, 0.01) for line in range(100)],
        {"drops a case": 1, "crashes nearby": 1, "loses a branch": 1},
    )
    both = survivor("first", 0.1), survivor("second", 0.08)
    assert [Job(*lines).answer(*both, **found)[0].patch.op_id for found in ({}, {"first": doubts})] == [
        "first",
        "second",
    ]
    assert isinstance(Job(*lines).answer(both[0], first=doubts)[0], amp.FixTask)


def test_a_survivor_that_is_most_likely_wrong_is_not_checked():
    assert Job(suspect(1, 1.0)).answer(survivor("poor", 1e-6, mends=1), poor={"drops a case": 1}) == [
        amp.JobEnded(reason="exhausted")
    ]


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


def test_of_more_pieces_than_fit_in_a_proposal_the_one_that_adds_least_disorder_is_left_out():
    job, facts = Job(goal="tidy"), {"kind": "function", "path": "a.py", "name": "f", "evidence": ""}
    pieces = [Piece(line=line, disorder=0.001 if line == 1 else 0.002, **facts) for line in range(101)]
    job.note("misfit", [amp.PiecesFound(pieces=[])])
    (task,) = job.measured("false_piece", amp.PiecesFound(pieces=pieces))
    assert {piece.key for piece in pieces} - set(task.pieces) == {pieces[1].key}


def test_the_supervisor_ends_a_job_at_qed_and_at_its_deadline():
    job = Job(suspect(1, 1.0))
    proven = Verdict(mended=["quick", "slow"], complete=True)
    assert job.check(job.answer(survivor("right", 0.9))[0], proven) == [amp.JobEnded(reason="proven")]
    assert Job(suspect(1, 1.0), deadline=1.0).first == [amp.JobEnded(reason="time")]


def test_no_time_goes_into_a_step_that_there_is_no_time_to_build_on():
    def after(deadline):
        return Job(suspect(1, 1.0), deadline=deadline).answer(survivor("step", 0.9, mends=0, leaves=2))[0]

    assert (after(9.0).patch.op_id, after(5.5)) == ("step", amp.JobEnded(reason="time"))


def lesson(kept, job="earlier", path="a.py", function="g", strategy="other"):
    return Lesson(job=job, path=path, function=function, strategy=strategy, kept=kept)


def test_a_strategy_whose_patches_were_turned_down_loses_to_a_close_rival():
    def winner(*lessons):
        rivals = survivor("first", 0.9, strategy="bold"), survivor("second", 0.7)
        return Job(suspect(1, 1.0), lessons=lessons).answer(*rivals)[0].patch.op_id

    assert [winner(), winner(lesson(False, strategy="bold")), winner(lesson(True, strategy="bold"))] == [
        "first",
        "second",
        "first",
    ]


def test_a_refutation_within_the_job_counts_against_its_strategy_and_its_place():
    job = Job(suspect(1, 1.0))
    found = survivor("wrong", 0.9), survivor("alike", 0.8), survivor("other", 0.5, function="g", strategy="rare")
    assert job.check(job.answer(*found)[0], BROKE_A_TEST)[0].patch.op_id == "other"


def test_a_risky_module_is_searched_later():
    lines = suspect(1, 0.3, "slow", path="b.py"), suspect(2, 0.25, "slow"), suspect(3, 0.24, "slow")
    assert (sites(Job(*lines).first), sites(Job(*lines, lessons=[lesson(False, path="b.py")]).first)) == (
        {0, 1},
        {1, 2},
    )


def test_a_pheromone_draws_the_search_until_it_has_faded():
    lines = suspect(1, 0.3, "slow"), suspect(2, 0.3, "slow"), suspect(3, 0.2, "slow", function="g")
    later = [lesson(True, job=str(number), path="c.py") for number in range(9)]
    assert [2 in sites(Job(*lines, lessons=[lesson(True), *since]).first) for since in ([], later)] == [True, False]


def test_cold_candidates_come_in_larger_windows_once_they_can_be_screened():
    def most_taken(screened):
        job = Job(suspect(1, 0.9, "quick"))
        for _ in range(2):
            tasks = job.answer(deeper=True, route="cold", screened=screened)
        return max(action.take for task in tasks for action in task.actions if action.cold)

    assert most_taken(screened=True) > 4 * most_taken(screened=False)


def test_a_line_whose_lead_has_passed_is_searched_deeper_first():
    def second_wave(leads):
        job = Job(*(suspect(line, 0.3 if line < 2 else 0.05, "slow") for line in range(6)))
        return sites(job.answer(deeper=True, leads=leads))

    assert (1 in second_wave([]), 1 in second_wave([1])) == (False, True)
