"""Each of the planner's steps by itself: when it decides, and when it leaves the decision to the next."""

import pytest

from pforge.engine.protocol.outcomes import Outcome
from pforge.engine.protocol.suspects import Suspect
from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState, Round
from pforge.planning import steps
from pforge.planning.agenda import Option
from pforge.records.environment import Environment
from pforge.records.observation import Observation
from pforge.records.patches import MODEL, Edit, Scrutiny, Survivor
from pforge.records.planning import Action
from pforge.records.request import Request
from pforge.records.verdicts import Verdict, Violation
from pforge.settings import Settings

ENVIRONMENT = Environment(python="", python_version="", pytest_version="", sandbox="audit")
LINE = {"path": "a.py", "column": 0, "function": "f", "text": "", "witnesses": [], "tests": "1", "probes": ["t"]}
OBSERVATION = Observation(
    tests=[Outcome(key="t", id="t", file="t.py", status="failed")],
    suspects=[Suspect(line=1, chance=1.0, imported=False, in_loop=False, **LINE)],
)


def survivor(name, score=0.9, mends=1, leaves=0, strategy="common"):
    edit = Edit(op_id=name, path="a.py", line=1, function="f", start=0, end=0, data="", reason="", strategy=strategy)
    return Survivor(edits=[edit], score=score, chance=score, weight=1.0, mends=mends, leaves=leaves, site=(1, 0))


def checked(name, constraint=None, **verdict):
    violations = [Violation(constraint=constraint, witness="")] if constraint else []
    verdict = Verdict(violations=violations, **verdict)
    return amp.SpecChecked(patch=survivor(name), tree=f"with {name}", verdict=verdict, environment=ENVIRONMENT)


def option(suspect=0, chance=0.5):
    return Option(Action(suspect=suspect, probe="t", depth=0), chance, cost=0.5, potential=1.0)


def search(**facts):
    usual = steps.Search(0.0, 60.0, 60.0, wave=1, budget=5.0, options=[option()], survivors=[], best=None)
    return usual._replace(**facts)


def after_a_wave(*survivors, **facts):
    report = amp.PatchApplied(survivors=survivors, trees={patch.op_id: f"with {patch.op_id}" for patch in survivors})
    task = amp.FixTask(wave=0, actions=[option().action.model_copy(update={"take": 1})], until=60.0)
    return Round(
        "tree",
        tasks={"task": task},
        reports={"task": report},
        scrutiny={patch.op_id: Scrutiny() for patch in survivors},
        **facts,
    )


def job(round_, **facts):
    return PuzzleState("job", rounds=[round_], **facts)


@pytest.mark.parametrize(("constraint", "is_blamed"), [("types", True), ("tests", False), ("time", False)])
def test_a_violation_is_blamed_unless_the_patch_only_failed_its_tests_or_went_untried(constraint, is_blamed):
    step = steps.resolve_conflict(job(Round("tree", checks={"a": checked("a", constraint)})))
    assert step == (amp.ConflictSuspected(refuted="a") if is_blamed else None)


def test_nothing_is_blamed_twice_or_after_the_deadline():
    checks = {"a": checked("a", "types")}
    assert steps.resolve_conflict(job(Round("tree", checks=checks, pruned={"a"}))) is None
    assert steps.resolve_conflict(job(Round("tree", checks=checks), now=9.0, deadline=9.0)) is None


def test_the_edits_that_a_backtrack_has_kept_are_checked():
    backtrack = amp.BacktrackCompleted(round=0, innocent=survivor("kept"), tree="with kept")
    step = steps.resolve_conflict(job(Round("tree", backtrack=backtrack)))
    assert step == amp.SpecRequested(patch=survivor("kept"), tree="with kept")


def test_a_green_patch_of_several_edits_is_asked_once_whether_it_needs_them_all():
    def step(**facts):
        return steps.resolve_conflict(job(Round("tree", checks={"b": checked("b", complete=True)}, **facts)))

    assert step(path=[checked("a")]) == amp.ConflictSuspected(green=True)
    assert step(path=[checked("a")], cleared={True}) is step() is None


def test_an_accepted_patch_starts_a_round_if_there_is_time():
    state = job(Round("tree", checks={"a": checked("a", remaining=["t"])}, gains={"a": 0.1}), now=5.0)
    assert steps.build_on_accepted(state, 6.0) == amp.ObsRequested(tree="with a")
    assert steps.build_on_accepted(state, 5.0) == amp.JobEnded(reason="time")
    assert steps.build_on_accepted(job(Round("tree")), 6.0) is None


def test_a_partial_patch_shortens_the_wait_and_a_whole_one_caps_the_budget():
    def assessed(*survivors, wave=0):
        round_ = after_a_wave(*survivors)
        round_.tasks["task"] = round_.tasks["task"].model_copy(update={"wave": wave})
        return steps.assess(job(round_), OBSERVATION, 60.0)

    assert (assessed().until, assessed(survivor("half", leaves=1)).until) == (60.0, 3.0)
    assert assessed(survivor("whole"), wave=5).budget == 3.0 < assessed(wave=5).budget


def test_past_the_deadline_no_action_is_open_and_only_a_patch_that_mends_a_test_counts():
    def assessed(patch):
        return steps.assess(job(after_a_wave(patch), now=60.0), OBSERVATION, 60.0)

    assert (assessed(survivor("half", leaves=1)).best.op_id, assessed(survivor("half")).options) == ("half", [])
    assert assessed(survivor("further", mends=0, leaves=1)).best is None


@pytest.mark.parametrize(
    ("facts", "is_asked"),
    [
        ({"options": [option(chance=0.019)]}, True),  # the model is assumed to offer 0.04 a second
        ({"options": [option(chance=0.021)]}, False),
        ({"options": []}, True),
        ({"options": [], "now": 60.0}, False),
        ({"options": [], "best": survivor("half", leaves=1)}, True),
        ({"options": [], "best": survivor("half", leaves=1, strategy=MODEL)}, False),
        ({"options": [], "best": survivor("whole")}, False),
    ],
)
def test_the_model_is_asked_when_it_offers_more_chance_per_second_than_the_wave(facts, is_asked):
    settings = Settings(model="command:true")
    request = Request(goal="fix", project="", name="", tree="tree", pytest_args=[], settings=settings)
    step = steps.ask_model(job(after_a_wave()), request, search(until=6.0, **facts))
    assert step == (amp.FixTask(source="model", until=60.0) if is_asked else None)


@pytest.mark.parametrize(("now", "is_asked"), [(9.0, False), (11.0, True)])
def test_promising_waves_keep_the_model_waiting_no_longer_than_a_dialogue_takes(now, is_asked):
    settings = Settings(model="command:true")
    request = Request(goal="fix", project="", name="", tree="tree", pytest_args=[], settings=settings)
    assert bool(steps.ask_model(job(after_a_wave(), now=now), request, search(now=now))) == is_asked


def test_the_best_survivor_is_checked_once_nothing_can_beat_it_or_its_wait_is_over():
    best, rival = survivor("best"), survivor("rival", 0.5)
    round_, waiting = after_a_wave(best, rival), search(best=best, survivors=[best, rival], until=6.0)
    request = amp.SpecRequested(patch=best, tree="with best", rivals=[rival])
    assert steps.check_best(round_, waiting) is steps.check_best(round_, search(options=[])) is None
    assert steps.check_best(round_, waiting._replace(options=[])) == request
    assert steps.check_best(round_, waiting._replace(now=6.0)) == request


@pytest.mark.parametrize(
    ("round_facts", "facts", "is_suspected"),
    [
        ({}, {"options": []}, True),
        ({}, {"now": 37.0}, True),
        ({}, {"now": 29.0}, False),
        ({}, {"now": 60.0}, False),
        ({}, {"now": 37.0, "best": survivor("b")}, False),
        ({"cleared": {False}}, {"options": []}, False),
        ({"path": []}, {"options": []}, False),
    ],
)
def test_earlier_edits_are_suspected_when_their_round_leads_nowhere(round_facts, facts, is_suspected):
    step = steps.suspect_dead_end(Round("tree", **{"path": [checked("a")], **round_facts}), search(**facts))
    assert step == (amp.ConflictSuspected(green=False) if is_suspected else None)


def test_a_search_is_exhausted_only_if_time_has_cut_nothing_short():
    assert steps.give_up(search()) is None
    assert steps.give_up(search(options=[])).reason == "exhausted"
    assert steps.give_up(search(options=[], now=60.0)).reason == "time"
    assert steps.give_up(search(options=[], survivors=[survivor("further", mends=0, leaves=1)])).reason == "time"


def test_only_the_first_shard_of_the_first_wave_tries_the_retraction():
    def retracts(wave):
        return [task.retract for task in steps.next_wave(Round("t"), search(wave=wave, options=[option(0), option(1)]))]

    assert (retracts(0), retracts(1)) == ([True, False], [False, False])


def test_a_wave_skips_checked_patches_and_wants_no_partial_one_beside_a_whole_one():
    round_ = Round("tree", checks={"a": checked("a", "tests")})
    (task,) = steps.next_wave(round_, search(best=survivor("whole"), until=6.0))
    assert (task.refuted, task.partial, task.until) == (["a"], False, 6.0)
    assert steps.next_wave(round_, search(best=survivor("half", leaves=1)))[0].partial
