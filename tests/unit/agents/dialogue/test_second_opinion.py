"""When a patch goes to the model, and what the model's answer does to the patch and its confidence."""

import pytest

from pforge.agents.dialogue import second_opinion
from pforge.llm.texts import verdict_in
from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState, Round
from pforge.planning import stopping, trust
from pforge.records.environment import Environment
from pforge.records.observation import Observation
from pforge.records.patches import MODEL, SUCCESSOR, Edit, Opinion, Scrutiny, Survivor
from pforge.records.request import Request
from pforge.records.verdicts import Verdict
from pforge.results import confidence
from pforge.settings import Settings

ENVIRONMENT = Environment(python="", python_version="", pytest_version="", sandbox="audit")
OBSERVATION = Observation(tests=[])
CONFIRMS = Opinion(confirms=True)


def survivor(name, strategy="common", **facts):
    edit = Edit(op_id=name, path="a.py", line=1, function="f", start=0, end=0, data="", reason="", strategy=strategy)
    site = (1, 0) if strategy == "common" else None
    return Survivor(edits=[edit], score=0.01, chance=0.1, weight=0.1, mends=1, leaves=0, site=site, **facts)


def doubting(name):
    return Scrutiny(features={name: 1}, doubts={name: f"It {name}."})


def answer(round_, source, *patches, **facts):
    round_.tasks[source] = amp.FixTask(source=source, until=60)
    round_.reports[source] = amp.PatchApplied(survivors=patches, trees={p.op_id: p.op_id for p in patches}, **facts)


def prove(round_, patch):
    verdict = Verdict(mended=["t"], complete=True)
    round_.checks[patch.op_id] = amp.SpecChecked(
        patch=patch, tree=patch.op_id, verdict=verdict, environment=ENVIRONMENT
    )


def proven(patch, scrutiny=None, **facts):
    round_ = Round("tree", scrutiny={patch.op_id: scrutiny or Scrutiny()})
    answer(round_, "search", patch)
    prove(round_, patch)
    return PuzzleState("job", rounds=[round_], **facts)


def is_asked(state, model="command:true"):
    request = Request(goal="fix", project="", name="", tree="tree", pytest_args=[], settings=Settings(model=model))
    return second_opinion.request_for(state, request, OBSERVATION) is not None


def is_trusted(state):
    return confidence.of(confidence.repairs_of(state), whole=True).chance >= trust.TRUSTED


def test_only_a_doubted_patch_is_asked_about_and_only_with_a_model_and_time():
    assert is_asked(proven(survivor("guess")))
    assert is_asked(proven(survivor("own", MODEL), doubting("crashes nearby")))
    assert is_asked(proven(survivor("guess"), now=900.0))  # without a time limit, the search's time does not bind it
    assert not is_asked(proven(survivor("own", MODEL)))
    assert not is_asked(proven(survivor("guess")), model=None)
    assert not is_asked(proven(survivor("guess"), now=29.0, deadline=30.0))


@pytest.mark.parametrize(
    ("patch", "scrutiny", "is_lifted"),
    [
        (survivor("guess"), None, True),
        (survivor("guess"), doubting("leaves a name unused"), True),
        (survivor("guess"), doubting("drops a case"), False),
        (survivor("own", MODEL), doubting("crashes nearby"), False),
        (survivor("migration", SUCCESSOR, doubts=["It gave 1 before, and gives 2."]), None, False),
    ],
)
def test_the_models_word_makes_a_patch_trusted_but_never_against_a_witness(patch, scrutiny, is_lifted):
    state = proven(patch, scrutiny)
    answer(state.round, "opinion", opinion=CONFIRMS)
    assert (second_opinion.next_step(state), is_trusted(state)) == (amp.JobEnded(reason="proven"), is_lifted)


def test_an_objection_leads_the_doubts_and_silence_changes_nothing():
    state = proven(survivor("guess"))
    before = confidence.doubts(confidence.repairs_of(state))
    answer(state.round, "opinion")
    assert (is_trusted(state), confidence.doubts(confidence.repairs_of(state))) == (False, before)
    answer(state.round, "opinion", opinion=Opinion(confirms=False, reason="it drops the fee."))
    assert confidence.doubts(confidence.repairs_of(state))[0] == "The model holds it to be wrong: it drops the fee."


@pytest.mark.parametrize(("scrutiny", "expected"), [(Scrutiny(), True), (doubting("crashes nearby"), False)])
def test_a_better_patch_is_scrutinized_and_checked_before_it_wins(scrutiny, expected):
    state, better = proven(survivor("guess")), survivor("better", MODEL, overrules=True)
    answer(state.round, "opinion", better, opinion=Opinion(confirms=False))
    assert second_opinion.next_step(state) == amp.ScrutinyRequested(trees={"better": "better"})
    state.round.scrutiny["better"] = scrutiny
    assert second_opinion.next_step(state) == amp.SpecRequested(patch=better, tree="better")
    prove(state.round, better)
    assert second_opinion.next_step(state) == amp.JobEnded(reason="proven")
    assert (state.patches[-1].patch, is_trusted(state)) == (better, expected)


def test_without_a_time_limit_a_slow_model_takes_nothing_from_the_search():
    state = proven(survivor("guess"))
    answer(state.round, "model", spend=amp.Spend(calls=1, tokens=1, seconds=500))
    assert stopping.search_deadline(state, OBSERVATION) == stopping.SEARCH_SECONDS + 500


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("It is the cause.\n**CONFIRM:** the fee is added", ("CONFIRM", "the fee is added")),
        ("`REJECT: no`", ("REJECT", "no")),
        ("CONFIRM", ("CONFIRM", "")),
        ("I cannot CONFIRM: it is wrong", None),
        ("CONFIRM: yes\nREJECT: no", None),
    ],
)
def test_a_verdict_is_one_line_of_its_own(reply, verdict):
    assert verdict_in(reply) == verdict
