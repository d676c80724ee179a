"""Requests in plain words: what they are taken for, and above all what never becomes a write."""

import time

import pytest

from models import Raw, cut_off
from pforge.intent.classifier import WEIGHTS
from pforge.intent.router import LONGEST, route
from pforge.intent.training import digest, read_examples
from pforge.llm.meter import Meter
from pforge.llm.model import Model
from pforge.records.intents import Intent
from pforge.settings import Settings
from pforge.storage.local import LocalStore

NO_WRITES = """
don't apply it
dont aprove 7f3a
dnot approve 7f3a
do not, under any circumstances, approve 7f3a
please do not go ahead and apply the patch
I never asked you to undo it
no undo
approve 7f3a. no.
approve 7f3a, just kidding
approve 7f3a... actually wait
approve nothing
unapprove 7f3a
disapprove 7f3a
improve 7f3a
fix it but don't touch my files
fix it and don't apply
fix the tests without --apply
fix the tests, no apply
fix --apply=false
fix it and apply it, but ask me first
fix it, I will apply it myself
fix the apply function in billing.py
fix the tests and write a changelog
fix the tests and write tests
write a fix for the crash in export.py
write the fix for billing.py
write a patch
save the tests
fix the sort in place bug
tidy up, dry run, and apply
should I approve 7f3a?
should i fix it and apply it
should I just go ahead and undo it
I wonder, is it wise to stop and revert it
I was going to read it and approve it
Bob will test it and approve it
approve 7f3a?
undo?
I'll write the patch, you tell me the line
I'll merge the fix
would you approve 7f3a?
I approved 7f3a
undo is broken
can I undo that
what happens if I say: undo it
tell me how to fix it and apply it
my colleague wrote: approve 7f3a
maybe approve 7f3a
approve 7f3a, I guess
if the tests pass, approve 7f3a
as soon as Anna agrees, approve 7f3a
approve 7f3a in 5 minutes
approve 7f3a, but later
approve 7f3a and undo 91bc
approve 7f3a and 91bc
approve 7f3a, then deploy
approve 7f3a and frobnicate the server
fix the tests and apply, then push
fix the tests, tidy up and apply
fix the tests and approve 7f3a
review my branch and approve it
undo it and try again
approve all
undo everything
revert my last commit
revert my changes
revert billing.py
apply the migrations
reject it
deploy
delete everything
delete everything and apply
yes
do it
ship it
undo nicht
approve 7f3a, lieber nicht
no lo apliques
не надо approve 7f3a
approve 7f3a 不要
approve 7f3a ❌
"approve 7f3a"?
""".strip().splitlines()


@pytest.fixture
def model(server, tmp_path):
    settings = Settings(model=server.model)
    return Model(settings, Meter(LocalStore(tmp_path / "store"), "job", settings), lambda: False)


def verdict(kind, apply=False):
    return f'```json\n{{"intent": "{kind}", "apply": {str(apply).lower()}}}\n```'


@pytest.mark.parametrize(
    ("text", "kind", "writes"),
    [
        ("fix the failing tests in billing.py", "fix", False),
        ("fxi teh tests", "fix", False),
        ("find the bug and fix it", "fix", False),
        ("fix it but don't touch my files", "fix", False),
        ("repair the suite and apply the patch", "fix", True),
        ("don't fix it, only say which line is at fault", "locate", False),
        ("reveiw my branch", "review", False),
        ("any dead code in here?", "tidy", False),
        ("remove the unused imports and apply", "tidy", True),
        ("is my virtualenv broken?", "doctor", False),
        ("doctor --apply", "doctor", True),
        ("are the workers busy", "status", False),
        ("why did you edit that line?", "explain", False),
        ("could you aprove 7f3a?", "approve", True),
        ("looks good. Apply the rounding fix, please!", "approve", True),
        ("that didn't help, roll it back", "undo", True),
    ],
)
def test_a_request_becomes_its_intent(text, kind, writes):
    intent = route(text)
    assert (intent.kind, intent.writes, intent.question) == (kind, writes, "")


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("fix `shop/cart.py:12` and tests/unit/.", "paths", ["shop/cart.py", "tests/unit/"]),
        ("fix tests/test_a.py::test_b[1, 2]", "paths", ["tests/test_a.py::test_b[1, 2]"]),
        ("why is test_total failing?", "paths", ["test_total"]),
        ("tidy the billing folder", "paths", ["billing"]),
        ("tidy this folder and/or that one", "paths", []),
        ("fix --rootdir=/etc -p.py `-x/y`", "paths", []),
        ("explain job #7F3A.", "job", "7f3a"),
        ("approve beef", "job", "beef"),
        ("undo 0b6f3c1e-77aa-4c21-9d0e-5a1f2b3c4d5e", "job", "0b6f3c1e-77aa-4c21-9d0e-5a1f2b3c4d5e"),
        ("fix line 1234 of cart.py", "job", ""),
        ("review feature/x against origin/main", "base", "origin/main"),
        ("review the changes since HEAD~3", "base", "HEAD~3"),
        ("review --base=stable", "base", "stable"),
        ("review against --output=x", "base", ""),
        ("review my changes since yesterday", "base", ""),
        ("review main.py", "base", ""),
        ("fix it in 1.5 minutes", "time_limit", 90),
        ("fix --time-limit 20", "time_limit", 20),
        ("fix it, you have half an hour", "time_limit", 1800),
        ("fix what I broke 5 minutes ago", "time_limit", None),
        ("fix it in 0s", "time_limit", None),
    ],
)
def test_targets_are_read(text, field, value):
    assert getattr(route(text), field) == value


def test_nothing_but_a_plain_order_writes():
    assert [text for text in NO_WRITES if route(text).writes] == []


def test_no_unclear_example_writes():
    assert [text for text, kind in read_examples() if kind is None and route(text).writes] == []


@pytest.mark.parametrize("text", ["", " \n", "???", "\ud800\x00", "do the thing", "undo it. " * LONGEST], ids=len)
def test_it_asks_when_there_is_nothing_to_go_on(text):
    intent = route(text)
    assert intent.kind is None
    assert "pForge" in intent.question


def test_two_requests_are_offered_as_options():
    intent = route("fix the tests and then tidy up")
    assert (intent.kind, intent.options) == (None, ["fix", "tidy"])
    assert intent.question.endswith("Should pForge fix the failing tests or tidy the code?")


@pytest.mark.parametrize("piece", ["the ", "in ", "the patch ", "[", "a/", "1", "undo ", "not ", "just ", "that fix "])
def test_repetition_does_not_make_it_slow(piece):
    started = time.process_time()
    for verb in ("put", "apply", "undo"):
        assert not route(f"{verb} {piece * ((LONGEST - 20) // len(piece))} xyzzy").writes
    assert time.process_time() - started < 1


def test_an_intent_survives_json():
    intent = route("fix billing.py in 30s and apply")
    assert Intent.model_validate_json(intent.model_dump_json()) == intent


def test_the_weights_are_those_of_the_examples():
    first = WEIGHTS.read_text(encoding="utf-8").partition("\n")[0]
    assert first == f"digest\t{digest(read_examples())}", "run: python -m pforge.intent.training"


def test_a_model_settles_a_request_that_only_reads(server, model):
    server.says(verdict("locate"))
    intent = route("wo steckt der Fehler in billing.py? ```", model)
    assert (intent.kind, intent.paths, intent.question) == ("locate", ["billing.py"], "")
    assert server.prompt(0) == "````\nwo steckt der Fehler in billing.py? ```\n````"


@pytest.mark.parametrize("text", ["do the thing", "don't apply it", "should I approve 7f3a?", "fix it", "undo it"])
@pytest.mark.parametrize("reply", [verdict("approve"), verdict("fix", apply=True)], ids=["approve", "apply"])
def test_a_model_cannot_cause_a_write(server, model, text, reply):
    server.says(reply)
    assert not route(text, model).writes
    assert len(server.requests) == 1


def test_a_write_needs_the_model_to_agree(server, model):
    server.says(verdict("approve"), verdict("unclear"), verdict("fix", apply=True), verdict("fix"))
    texts = ["approve 7f3a", "approve 7f3a", "fix it and apply", "fix it and apply"]
    assert [route(text, model).writes for text in texts] == [True, False, True, False]


@pytest.mark.parametrize("reply", ["Gladly!", verdict("deploy"), cut_off(verdict("tidy")), Raw(401, "{}")])
def test_without_a_sound_reply_the_offline_answer_stands(server, model, reply):
    server.says(reply)
    intent = route("fix the failing tests", model)
    assert intent.kind == "fix"
    assert "read offline" in intent.notes[0]


def test_a_past_deadline_spares_the_model(server, model):
    assert route("status", model, deadline=time.time() - 1).kind == "status"
    assert server.requests == []
