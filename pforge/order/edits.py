"""Has an engine clean up what polluting tests leave behind, and turns its answer into a patch."""

import base64

from pforge.orchestrator.state import Round
from pforge.order.planning import is_only_pollution
from pforge.records.observation import Observation
from pforge.records.patches import CLEAN_UP, TEST_CLEAN_UP, Survivor
from pforge.sandbox.workspace import Workspace
from pforge.snapshots import text_edits
from pforge.updates.edits import editable_tests
from pforge.validation.observing import allowances, patience
from pforge.validation.patch_check import seconds_until

LONGEST = 600.0  # seconds, when there is no time limit


def clean_ups(workspace: Workspace, round_: Round, observation: Observation, deadline: float | None) -> list[Survivor]:
    """The tests are edited only where that is all that the suite needs, so that no patch has both kinds of edit."""
    request, is_update = workspace.request, workspace.request.goal == "update"
    may_edit_tests = is_update or (is_only_pollution(observation) and not round_.path)
    with workspace.engine(round_.tree, round_.observation) as engine:
        found = engine.clean_up(
            tree=round_.tree,
            seconds=min(0.6 * seconds_until(deadline), LONGEST),
            observation=round_.observation,
            sources=[] if is_update else observation.editable,
            tests=editable_tests(workspace, observation) if may_edit_tests else [],
            thorough=bool(round_.checks),
            options={"patience": patience(request.settings), "allowances": allowances(observation, request.settings)},
        )
    old = workspace.tree(round_.tree)
    sides = {one["path"]: (workspace.read(old, one["path"]), base64.b64decode(one["data"])) for one in found["updates"]}
    strategy = TEST_CLEAN_UP if sides.keys().isdisjoint(observation.editable) else CLEAN_UP
    edits = text_edits.with_reasons(text_edits.edits_between(sides, "", strategy), found["reasons"])
    return [Survivor(edits=edits, score=1, mends=0, leaves=0)] if edits else []
