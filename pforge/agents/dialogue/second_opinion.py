"""Takes a patch that has passed, and is not trusted, to the model: when to ask, what to show, and what follows."""

from pforge.agents.base_agent import Context
from pforge.agents.dialogue import instructions
from pforge.llm.texts import quoted
from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState
from pforge.planning import model_budget, selection, stopping, trust
from pforge.proof.document import changed_files, readable_diff
from pforge.records.observation import Observation
from pforge.records.request import Request
from pforge.records.results import StopReason
from pforge.results import confidence

MOST_RIVALS = 4


def request_for(state: PuzzleState, request: Request, observation: Observation) -> amp.Payload | None:
    """For a job that has a proven patch, and would end now."""
    if not request.settings.model or request.goal != "fix" or model_budget.has_failed(state):
        return None
    repairs, until = confidence.repairs_of(state), stopping.search_deadline(state, observation)
    is_trusted = confidence.of(repairs, whole=True).chance >= trust.TRUSTED
    is_late = state.deadline is not None and state.now >= until
    return None if is_trusted or is_late else amp.FixTask(source="opinion", until=until)


def next_step(state: PuzzleState) -> amp.Payload | None:
    """Once the model has answered, its patch is scrutinized and checked like any other, and then the job ends."""
    if not (report := state.opinion_report):
        return None
    round_ = state.round
    for patch in report.survivors if not state.is_overdue else ():
        tree = round_.tree_with(patch.op_id)
        if patch.op_id not in round_.scrutiny:
            return amp.ScrutinyRequested(trees={patch.op_id: tree})
        if patch.op_id not in round_.checks and selection.chance(round_, patch) >= trust.HOPELESS:
            return amp.SpecRequested(patch=patch, tree=tree)
    return amp.JobEnded(reason=StopReason.PROVEN if state.patches[-1].verdict.complete else StopReason.TIME)


def question(context: Context) -> str:
    """The patch, its doubts and its rivals."""
    workspace, state = context.workspace, context.state
    files = changed_files(workspace.tree(state.round.tree), workspace.tree(state.patches[-1].tree))
    repairs = confidence.repairs_of(state)
    doubts = dict.fromkeys(doubt for repair in repairs for doubt in repair.doubts())
    parts = [
        f"This patch makes all tests pass:\n{quoted(readable_diff(workspace.store, files))}",
        "It is in doubt:\n" + quoted("\n".join(doubts)),
    ]
    rivals = [
        f"{rival.path}:{rival.line}: {rival.reason}"
        + (f"; `{rival.input}` {rival.rival} then, and {rival.patch} with the patch" if rival.input else "")
        for repair in repairs
        for rival in repair.rivals()
    ]
    if rivals:
        parts.append("Other edits that pass:\n" + quoted("\n".join(rivals[:MOST_RIVALS])))
    return "\n\n".join([*parts, instructions.OPINION])
