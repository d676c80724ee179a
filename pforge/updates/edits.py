"""Has an engine update the failing tests, and turns its answer into edits."""

import base64

from pforge.records.observation import Observation
from pforge.records.patches import Edit
from pforge.sandbox.workspace import Workspace
from pforge.snapshots import text_edits
from pforge.snapshots.tree import matches
from pforge.validation.observing import patience
from pforge.validation.patch_check import seconds_until

STRATEGY, LONGEST = "update", 120.0  # seconds, when there is no time limit


def editable_tests(workspace: Workspace, observation: Observation) -> list[str]:
    """The tests' code, and the files whose examples fail."""
    request, failing = workspace.request, observation.having("failed")
    helpers = {path for test in failing if test.failure for path, _ in test.failure.frames} - set(observation.editable)
    paths = {*observation.test_code, *helpers, *(test.file for test in failing)}
    own = set(workspace.tree(request.tree).files())
    return sorted(path for path in paths & own if not matches(path, request.settings.protect))


def edits_for(workspace: Workspace, digest: str, observation: Observation, deadline: float | None) -> list[Edit]:
    tree, seconds = workspace.request.tree, min(0.6 * seconds_until(deadline), LONGEST)
    with workspace.engine(tree, digest) as engine:
        found = engine.update_tests(
            tree=tree,
            seconds=seconds,
            observation=digest,
            editable=editable_tests(workspace, observation),
            options={"patience": patience(workspace.request.settings)},
        )
    old = workspace.tree(tree)
    sides = {one["path"]: (workspace.read(old, one["path"]), base64.b64decode(one["data"])) for one in found["updates"]}
    return text_edits.with_reasons(text_edits.edits_between(sides, "", STRATEGY), found["reasons"])
