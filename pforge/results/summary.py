"""Turns the facts of a job into what its result tells the user."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pforge.engine.protocol.outcomes import FROM_FOLDER, Outcome
from pforge.messaging.amp import JobEnded
from pforge.orchestrator.state import PuzzleState
from pforge.planning import model_budget, selection
from pforge.records.environment import Shipment
from pforge.records.observation import Observation
from pforge.records.patches import Survivor
from pforge.records.request import Request
from pforge.records.results import FailingTest, StopReason, SuspectLine
from pforge.sandbox.workspace import Workspace
from pforge.validation import environment_faults
from pforge.validation.blockers import missing_module

MOST_SUSPECTS, LONGEST_VALUE = 20, 300
# A line's weight is the worth of its survivors, plus this share of its chance, times the factor if it has a lead.
CHANCE_SHARE, LEAD_FACTOR = 0.0005, 4
SEARCH_FAILED = (StopReason.NO_SUSPECTS, StopReason.EXHAUSTED, StopReason.TIME)
REASONS = {
    StopReason.GREEN: ("No test fails.", ""),
    StopReason.PROVEN: ("The patch is proven.", ""),
    StopReason.LOCATED: ("No patch was asked for.", ""),
    StopReason.FLAKY: ("What fails is flaky, and a flaky test proves nothing.", "Make it steady first."),
    StopReason.NO_SUSPECTS: ("No edit to the source could help.", ""),
    StopReason.EXHAUSTED: ("The search has tried every candidate that it has.", ""),
    StopReason.TIME: ("The search ran out of time.", ""),
    StopReason.CANCELLED: ("The job was cancelled.", ""),
    StopReason.BUDGET: (
        "Too many patches that passed in a warm process failed in a fresh one.",
        "The tests may be flaky.",
    ),
}


def why_stopped(ended: JobEnded, undecided: bool) -> tuple[str, str]:
    if undecided:
        return (
            "Time ran out before the suite did, and no test had failed.",
            "Raise --time-limit, or name tests after `--`.",
        )
    return (ended.cause, ended.remedy) if ended.cause else REASONS[ended.reason]


def beyond_the_search(observation: Observation, ended: JobEnded, python: str) -> JobEnded:
    """The end of a fruitless search, with its cause and remedy where the failures themselves tell."""
    for test in observation.having("failed"):
        assert test.failure
        if (missing := test.failure.missing) and not test.failure.gone:
            error = missing_module(observation, missing, python)
            if (homes := observation.new_homes.get(missing)) is None:
                return JobEnded(reason=StopReason.BLOCKED, cause=error.cause, remedy=error.remedy)
            cause = f"{test.place} imports `{missing}`, which the project does not have."
            if homes:
                remedy = f"What it wants is defined in `{'`, `'.join(homes[:3])}`: import it from there."
                return JobEnded(reason=ended.reason, cause=cause, remedy=remedy)
            remedy = "Update the import if the module has moved, or make the module if it is generated."
            return JobEnded(reason=StopReason.BLOCKED, cause=cause, remedy=remedy)
        if test.does_not_parse:
            cause = f"{test.place} does not parse, and no small edit completes it."
            return JobEnded(reason=ended.reason, cause=cause, remedy="Finish that line, and try again.")
    return ended


def suspect_lines(state: PuzzleState, observations: Sequence[Observation]) -> list[SuspectLine]:
    """The suspects of the last observed tree, ranked anew by what the search has found at each line."""
    suspects, leads, found = observations[-1].suspects, dict[int, list[str]](), defaultdict[int, list[Survivor]](list)
    positions = {(suspect.path, (suspect.line, suspect.column)): index for index, suspect in enumerate(suspects)}
    for task, report in state.final_round.answered() if suspects else []:
        for index, lead in report.leads:
            action = task.actions[index]
            name = action.probe.partition("#")[0].rpartition("::")[2]
            leads.setdefault(action.suspect, []).append(f"{name} would pass if {lead}")
        for survivor in report.survivors:
            if survivor.site and survivor.op_id not in state.final_round.refuted():
                found[positions[survivor.edit.path, survivor.site]].append(survivor)
    weights = [
        CHANCE_SHARE * suspect.chance * (LEAD_FACTOR if index in leads else 1) + sum(map(selection.worth, found[index]))
        for index, suspect in enumerate(suspects)
    ]
    lines = []
    for index in sorted(range(len(suspects)), key=lambda index: -weights[index])[:MOST_SUSPECTS]:
        facts = {**vars(suspects[index]), "chance": weights[index] / sum(weights)}
        mended = [patch for patch in selection.ranked(found[index]) if patch.mends][:1]
        hints = [f"{patch.mends} failing would pass with this change: {patch.edit.reason}" for patch in mended]
        lines.append(SuspectLine(**facts, leads=list(dict.fromkeys([*hints, *leads.get(index, [])]))[:3]))
    return lines


def failing_tests(tests: Sequence[Outcome], workspace: Workspace) -> list[FailingTest]:
    tree = workspace.tree(workspace.request.tree)
    texts = {
        file: workspace.read(tree, file)
        for file in {test.file for test in tests}
        if file.endswith(".py") and file in tree.entries and not tree.entries[file].ignored
    }
    return [_failing_test(test, texts.get(test.file, b"")) for test in tests]


def _failing_test(test: Outcome, source: bytes) -> FailingTest:
    failure = test.failure
    assert failure
    words = {"Hang": "it never ends", "DoctestFailure": failure.message}
    error = words.get(failure.kind, f"{failure.kind}: {failure.message}".strip(": \n")).partition("\n")[0]
    lines = [line for path, line in failure.frames if path == test.file]
    location = f"{test.file}:{lines[-1]}" if lines else ""
    failing = FailingTest(id=test.id, error=error[:LONGEST_VALUE], place=location, fails_after=test.fails_after)
    if len(failure.compared) != 2:
        return failing
    actual, expected = failure.compared
    check = b"".join(source.splitlines()[lines[-1] - 1 : lines[-1]]) if lines else b""
    if actual.strip("'").encode() in check and expected.strip("'").encode() not in check:
        actual, expected = expected, actual  # the value that is written in the assertion is the expected one
    return FailingTest(**{**dict(failing), "actual": actual[:LONGEST_VALUE], "expected": expected[:LONGEST_VALUE]})


def notes(state: PuzzleState, request: Request, first: Observation) -> list[str]:
    is_mended = bool(state.patches and not state.patches[-1].verdict.remaining)
    found = [*environment_faults.notes(first, state.findings, is_mended), *model_budget.notes(state)]
    found += dict.fromkeys(
        note for round_ in state.rounds for report in round_.reports.values() for note in report.notes
    )
    if any(site.sandbox == "audit" for site in state.sites):
        found.append(
            "Confinement is weak: only Python's audit hook guards your files. Bubblewrap or Landlock would do better."
        )
    if request.settings.services:
        found.append(f"Candidate patches could write to {', '.join(request.settings.services)}.")
    if arguments := request.pytest_args:
        member = arguments[0].removeprefix(FROM_FOLDER) if arguments[0].startswith(FROM_FOLDER) else ""
        command = " ".join(["pytest", *arguments[bool(member) :]])
        where = f" in {member}. Paths start at its workspace, {request.project}" if member else ""
        found.append(f"The suite is what `{command}` selects{where}.")
    if request.shipment and any(site.rebuilt for site in state.sites):
        found += _unshipped_files(request.shipment)
    skipped = first.having("skipped")
    refused = [(test, *refusal) for test in skipped for refusal in test.refusals + first.import_refusals]
    for test, setting, subject in refused[:1]:
        found.append(f"{test.id} was skipped, perhaps because the sandbox refuses {subject}. See `{setting}`.")
    if state.tidying:
        return found + [note for _, report in sorted(state.tidying.reports.items()) for note in report.notes]
    if state.rounds and state.rounds[0].tick and not is_mended:
        found += _what_was_tried(state, first)
    return found


def _unshipped_files(shipment: Shipment) -> list[str]:
    ignored = [path for path in shipment.kept_back if ".egg-info/" not in path]  # a worker makes its own metadata
    kinds = (
        (ignored, "Git ignores them; list those that the tests need under `send-ignored` in [tool.pforge]."),
        (shipment.bulky, "They are too large to send."),
        (shipment.recipe.left_out, "They were installed from folders or files that only the sender has."),
    )
    return [
        f"The workers ran without {', '.join(names[:3])}{f' and {len(names) - 3:,} more' if names[3:] else ''}. {why}"
        for names, why in kinds
        if names
    ]


def _what_was_tried(state: PuzzleState, observation: Observation) -> list[str]:
    round_, names = state.final_round, {test.key: test.id for test in observation.tests}
    reports = [report for _, report in round_.answered()]
    found = []
    killers = sum((Counter(report.killers) for report in reports), Counter[str]())
    for key, count in killers.most_common(1):
        broke = f"mended a failing test and broke {names.get(key, key)}"
        found.append(f"{count:,} candidate{'s' if count > 1 else ''} {broke}.")
    refused = [(edit, why) for report in reports for edit, why in report.refused]
    for check in round_.checks.values():
        refused += [(check.patch.edit, violation.witness) for violation in check.verdict.violations[:1]]
    sentences = (f"Not offered: {edit.reason} at {edit.path}:{edit.line}, since {why}." for edit, why in refused)
    return found + list(dict.fromkeys(sentences))[:3]
