"""Has an engine search one shard, for the fixer and for the scout."""

from pforge.messaging import amp
from pforge.proof import diff
from pforge.records.observation import Observation
from pforge.records.patches import Survivor
from pforge.sandbox.workspace import Workspace
from pforge.validation.patch_check import seconds_until

PREVIEW_LINES = 8


def search(
    workspace: Workspace, tree: str, digest: str, observation: Observation, task: amp.FixTask, until: float
) -> amp.FixReport:
    """Try the candidates of a task's actions. `digest` is the observation's, and `until` a Unix time."""
    actions = [
        observation.suspects[step.suspect].action(step.probe, step.depth, step.cold, step.skip, step.take)
        for step in task.actions
    ]
    collecting = 0.0 if all(step.cold for step in task.actions) else observation.collect_seconds
    with workspace.engine(tree, digest, collecting=collecting) as engine:
        if not (seconds := seconds_until(until)):
            return amp.FixReport()
        engine.note_warm(tree)
        answer = engine.search(
            tree=tree, seconds=seconds, observation=digest, actions=actions, refuted=task.refuted, partial=task.partial
        )
    return amp.FixReport.model_validate(answer)


def with_preview(workspace: Workspace, parent: str, tree: str, survivor: Survivor) -> Survivor:
    old, new, path = workspace.tree(parent), workspace.tree(tree), survivor.edit.path
    if survivor.leaves or not (survivor.mends and old.blob(path) and new.blob(path)):
        return survivor
    lines = diff.unified(path, workspace.read(old, path), workspace.read(new, path)).splitlines()[2:]
    changed = [line.decode(errors="replace") for line in lines if line.startswith((b"-", b"+"))]
    return survivor.model_copy(update={"preview": changed[:PREVIEW_LINES]})
