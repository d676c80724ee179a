"""Gives somebody else's change what pForge's own patches get: a diagnosis of what still fails, and scrutiny's doubts.

Neither changes the decision.
"""

from pforge.engine.protocol import replies
from pforge.orchestrator.state import PuzzleState
from pforge.planning import trust
from pforge.records.observation import Observation
from pforge.records.patches import Scrutiny
from pforge.records.results import FixResult, StopReason, SuspectLine
from pforge.records.reviews import Doubt
from pforge.records.runs import Run
from pforge.results import diagnosis
from pforge.sandbox.client import Engine
from pforge.sandbox.workspace import Workspace
from pforge.snapshots import text_edits
from pforge.storage.store import save
from pforge.validation.observing import observe, patience
from pforge.validation.patch_check import FOREVER

MOST_DOUBTS, MOST_SECONDS = 3, 60.0
# These say that a search's edit may have passed by luck. Of a change that somebody has thought about, they say nothing.
OF_THE_SEARCH = ("scattered", "copies from the test", "leaves a name unused", "leaves failing neighbours")
BREAKING = ("drops a case", "crashes nearby")


def cause_of(state: PuzzleState, engine: Engine, tree: str, run: Run, trace: str, sources: list[str]) -> str:
    """Why the tests that fail with the change do."""
    observation = _located(engine, tree, run, trace, sources)
    suspects = [SuspectLine(**vars(suspect)) for suspect in observation.suspects[:1]]
    facts = {"job": state.job, "project": "", "message": "", "suspects": suspects}
    result = FixResult.model_validate({**facts, "goal": "locate", "status": "unfixed", "stopped": StopReason.LOCATED})
    return diagnosis.diagnosed(result, state, [observation]).cause


def tests_reaching(workspace: Workspace, index: replies.Index, base: str, sources: list[str]) -> list[str]:
    """The test files that run a line which the change has written, or one next to a line that it has deleted."""
    old, new, bits = workspace.tree(base), workspace.tree(workspace.request.tree), 0
    for path in _edited(workspace, base, sources):
        for hunk in text_edits.hunks(workspace.read(new, path), workspace.read(old, path), context=1):
            for line in range(hunk.line, hunk.line + len(hunk.old.splitlines())):
                bits |= int(index["reach"].get(path, {}).get(str(line), "0"), 16)
    return [file for number, file in enumerate(index["test_files"]) if bits >> number & 1]


def doubts_about(
    workspace: Workspace, unpatched: str, sources: list[str], files: list[str], seconds: float
) -> list[Doubt]:
    """`unpatched` has the old source and the new tests. A change that mends no test in `files` raises no doubt."""
    seconds, tree = min(seconds, MOST_SECONDS) / 2, workspace.tree(workspace.request.tree)
    patch = {path: tree.entries[path].content for path in _edited(workspace, unpatched, sources)}
    with workspace.engine(unpatched) as engine:
        run, trace = observe(engine, unpatched, seconds, trusted=False, files=files)
        if all(test.is_collection for test in run.having("failed")):
            return []
        observation = save(workspace.store, _located(engine, unpatched, run, trace, sources))
    with workspace.engine(unpatched, observation, *patch.values()) as engine:
        (found,) = engine.scrutinize(tree=unpatched, seconds=seconds, observation=observation, patches=[patch])
    scrutiny = Scrutiny.model_validate(found)
    kept = {name: text for name, text in scrutiny.doubts.items() if name not in OF_THE_SEARCH}
    breaking = [text for name, text in kept.items() if name in BREAKING]
    texts = dict.fromkeys([*breaking, *trust.doubts(scrutiny.model_copy(update={"doubts": kept}))])
    return [Doubt(text=text, breaks=text in breaking) for text in texts][:MOST_DOUBTS]


def _edited(workspace: Workspace, base: str, sources: list[str]) -> list[str]:
    old, new = workspace.tree(base), workspace.tree(workspace.request.tree)
    return [path for path in old.differences(new) if path in sources and old.blob(path) and new.blob(path)]


def _located(engine: Engine, tree: str, run: Run, trace: str, sources: list[str]) -> Observation:
    found = engine.locate(
        tree=tree, seconds=FOREVER, trace=trace, editable=sources, older={}, bases=[], blame_seconds=0, watched=[],
        options={"patience": patience(engine.confinement.settings)},
    )  # fmt: skip
    return Observation(**dict(run), suspects=found["suspects"], libraries=found["libraries"], editable=sources)
