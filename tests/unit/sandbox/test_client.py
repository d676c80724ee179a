"""The contract between the host's client and a real engine: every operation answers with the type that it declares."""

import copy
import dataclasses
import types
import typing

import pytest

from pforge.engine.protocol import replies
from pforge.engine.server.server import OPERATIONS
from pforge.errors import PForgeError
from pforge.messaging.amp import FixReport
from pforge.records import observation, patches, pieces, reviews, runs
from pforge.sandbox.client import Engine
from pforge.storage.store import save
from pforge.validation.observing import observe
from support import MENDED

FARES = "tram/fares.py"


def fits(value, kind):
    """Whether JSON has just the keys and the types that an annotation names."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if typing.is_typeddict(kind) or dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        is_whole = value.keys() == hints.keys() or not getattr(kind, "__total__", True)
        return is_whole and all(fits(part, hints[name]) for name, part in value.items())
    if origin in (types.UnionType, typing.Union):
        return type(None) in parts if value is None else fits(value, parts[0])
    if origin is list:
        return all(fits(item, parts[0]) for item in value)
    if origin is tuple:
        return all(fits(*pair) for pair in zip(value, parts, strict=True))
    if origin is dict:
        return all(fits(item, parts[1]) for item in value.values())
    return value in parts if origin is typing.Literal else isinstance(value, (int, float) if kind is float else kind)


def test_every_operation_keeps_to_its_types(workspace, monkeypatch):
    answered, ask = {}, Engine._ask
    monkeypatch.setattr(
        Engine, "_ask", lambda self, name, *rest: copy.deepcopy(answered.setdefault(name, ask(self, name, *rest)))
    )
    tree, options = workspace.request.tree, {"patience": 60}
    task, files = {"tree": tree, "seconds": 60}, [FARES, "tram/spare.py"]
    originals = {FARES: workspace.tree(tree).blob(FARES)}
    with workspace.engine(tree) as engine:
        parts = [engine.trace(**task, options=options)]
        run, trace = engine.observe(**task, options=options, parent=None, parts=parts, longest=60, withheld={})
        traced = {**task, "trace": trace}
        found = engine.locate(
            **traced, editable=files, older={}, bases=[], blame_seconds=1, options=options, watched=[]
        )
        engine.index(**traced)
        executed = engine.coverage(**traced)
        trees = dict.fromkeys(["base", "old_tests_on_change", "new_tests_on_base"], tree)
        engine.audit(**traced, **trees, earlier={}, sources=files, tests=[], criteria="", standard=[], options=options)
        engine.run(**task, options=options, variables={})
        engine.examples(**task, path="README.md")
        engine.routes(**task, app=None, sources=files)
        engine.command(**task, command=["true"])
        engine.habits(**task, paths=files)
        engine.format(**task, path=FARES, command=["true"])
        engine.check_removals(**task, originals=originals)
        nothing = {name: [] for name in ("libraries", "excused", "standard", "dependencies")}
        engine.unused(**task, files=files, editable=files, executed=executed, **nothing)
    suspect = next(line for line in found["suspects"] if line.text.startswith("return"))
    observed = {**task, "observation": save(workspace.store, observation.Observation(**dict(run), editable=files))}
    mended = {FARES: workspace.store.put(MENDED.encode())}
    with workspace.engine(tree, observed["observation"], *mended.values()) as engine:
        engine.warm(tree)
        actions = [suspect.action(suspect.probes[0], 0, cold=False, skip=0, take=100)]
        assert engine.search(**observed, actions=actions, refuted=[], partial=False)["survivors"]
        engine.compare(**observed, patches=[mended, mended])
        engine.update_tests(**observed, editable=["tests/test_fares.py"], options=options)
        engine.migrate(**observed, test=suspect.probes[0], previous=None, oldest=None, options=options)
        engine.clean_up(**observed, sources=files, tests=[], thorough=False, options=options)
        engine.failing_order(**task, victim=suspect.probes[0], orders=[])
        engine.check_update(**task, originals=originals, sources=files)
        engine.scrutinize(**observed, patches=[mended])
        test, place = suspect.probes[0], (suspect.path, suspect.line)
        engine.model_context(**observed, tests=[test], suspects=[suspect.probed_by(test)], focus=[place])
        engine.evaluate(**observed, test=test, code="1", hidden=[])
        engine.check_rules(**observed, originals=originals, options=options, signatures=True)

    assert {*answered, "warm"} == OPERATIONS.keys()
    for name, answer in answered.items():
        served, sent = typing.get_type_hints(OPERATIONS[name]), typing.get_type_hints(getattr(Engine, name))
        assert typing.get_args(sent["request"]) == (served["request"],), name
        assert name in ("observe", "run") or sent["return"] == served["return"], name
        assert answer is not None, name
        assert fits(answer, served["return"]), name


def test_a_request_that_does_not_fit_is_refused(workspace):
    task = {"tree": workspace.request.tree, "seconds": 60}
    with workspace.engine(task["tree"]) as engine:
        with pytest.raises(PForgeError, match="must not have: pathz"):
            engine.habits(**task, paths=[], pathz=[])
        with pytest.raises(PForgeError, match="holds no trace"):
            engine.index(**task, trace="none")


@pytest.mark.parametrize(
    ("reply", "record"),
    [
        (replies.Run, runs.Run),
        (replies.Edit, patches.Edit),
        (replies.Survivor, patches.Survivor),
        (replies.Contrast, patches.Contrast),
        (replies.Search, FixReport),
        (replies.Finding, reviews.Finding),
        (replies.Splice, pieces.Cut),
    ],
)
def test_the_hosts_record_drops_no_key_of_a_reply(reply, record):
    assert reply.__annotations__.keys() <= record.model_fields.keys()


@pytest.mark.parametrize("files", [None, ["tests/test_fares.py"]])
def test_a_later_round_sees_every_test_though_its_engine_saw_only_some_files_before(project, request, files):
    project.write({"tests/test_other.py": "def test_other():\n    assert 0\n"})
    workspace = request.getfixturevalue("workspace")
    tree = workspace.request.tree
    with workspace.engine(tree) as engine:
        observe(engine, tree, 60, trusted=True, files=files)
        run, _ = observe(engine, tree, 60, trusted=True, parent={"tree": tree, "files": {}})
    assert {test.file for test in run.having("failed")} == {"tests/test_fares.py", "tests/test_other.py"}
