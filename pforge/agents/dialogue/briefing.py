"""The message that opens a dialogue: the failing tests, the suspect lines with their values, and the code."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pforge.agents.base_agent import Context
from pforge.agents.dialogue import listing
from pforge.agents.dialogue.lookups import readable_files
from pforge.engine.protocol.outcomes import Outcome
from pforge.engine.protocol.suspects import Suspect
from pforge.llm.texts import cut, quoted
from pforge.planning import selection
from pforge.records.observation import Observation
from pforge.snapshots.text_edits import text_of

MOST_TESTS, MOST_SUSPECTS, MOST_FOCUSED, MOST_MISSES, CONTEXT_SECONDS = 3, 4, 80, 5, 5.0
MOST_CODE, LONGEST_VALUE = 11_000, 600  # characters


class Briefing(NamedTuple):
    text: str
    code: str  # the excerpts alone


def leading_tests(observation: Observation) -> list[Outcome]:
    """One of each way to fail."""
    by_signature = {test.failure.signature: test for test in reversed(observation.having("failed")) if test.failure}
    return [test for test in observation.having("failed") if test in by_signature.values()][:MOST_TESTS]


def opening(context: Context, observation: Observation, patched: Sequence[tuple[str, int]], brief: bool) -> Briefing:
    """`patched` has the lines of a patch that is to be judged. With `brief`, no other suspect is shown."""
    round_, workspace, tests = context.state.round, context.workspace, leading_tests(observation)
    suspects = [] if brief else observation.suspects[:MOST_FOCUSED]
    probed = [suspect for suspect in suspects[:MOST_SUSPECTS] if suspect.probes]
    raised = [frame for test in tests[:1] if test.failure for frame in test.failure.frames[-1:] if not brief]
    ranked = [(suspect.path, suspect.line) for suspect in suspects]
    files = readable_files(workspace, round_.tree)
    with workspace.engine(round_.tree, round_.observation) as engine:
        found = engine.model_context(
            tree=round_.tree,
            seconds=CONTEXT_SECONDS,
            observation=round_.observation,
            tests=[test.key for test in tests],
            suspects=[suspect.probed_by(suspect.probes[0]) for suspect in probed],
            focus=[place for place in [*patched, *ranked[:1], *raised, *ranked] if place[0] in observation.editable],
        )
        spans = [listing.Span(*span) for span in found["spans"] if span[0] in files]
        outline = [listing.Span(*span) for span in found["outline"] if span[0] in files]
        paths = {span.path for span in [*spans, *outline]}
        texts = {path: text_of(path, workspace.store.get(files[path])) for path in paths}
        code = listing.of(texts, spans, outline, MOST_CODE // 2 if brief else MOST_CODE)
        code = engine.mask.covered(code) if engine.mask else code
    failing = len(observation.having("failed"))
    lines = [line for pair in zip(tests, found["values"], strict=False) for line in _test_lines(*pair)]
    parts = [f"Failing tests ({len(tests)} of {failing} shown), with their variables:\n" + quoted("\n".join(lines))]
    if probed:
        lines = list(_suspect_lines(probed, found["values"][len(tests) :]))
        parts.append("The likeliest lines, with the values that a failing test had there:\n" + quoted("\n".join(lines)))
    if not patched and (misses := list(dict.fromkeys(_near_misses(context, observation)))[:MOST_MISSES]):
        parts.append("What a search for small edits has found:\n" + quoted("\n".join(misses)))
    return Briefing("\n\n".join([*parts, code]), code)


def failure_of(test: Outcome) -> str:
    failure = test.failure
    assert failure
    sides = " with ".join(cut(side, LONGEST_VALUE) for side in failure.compared)
    said = ": ".join(filter(None, [cut(test.id, LONGEST_VALUE), failure.kind, cut(failure.message, LONGEST_VALUE)]))
    frames = " > ".join(f"{path}:{line}" for path, line in failure.frames[-5:])
    return said + (f" (compared {sides})" if sides else "") + (f" at {frames}" if frames else "")


def _test_lines(test: Outcome, values: Mapping[str, str]) -> list[str]:
    return [failure_of(test), *(f"    {name} = {value}" for name, value in values.items())]


def _suspect_lines(suspects: Sequence[Suspect], values: Sequence[Mapping[str, str]]) -> Iterator[str]:
    """A value is given once for each function."""
    said = set()
    for suspect, variables in zip(suspects, values, strict=True):
        yield f"{suspect.path}:{suspect.line}: {suspect.text}"
        for name, value in variables.items():
            if (suspect.function, name, value) not in said:
                said.add((suspect.function, name, value))
                yield f"    {name} = {value}"


def _near_misses(context: Context, observation: Observation) -> Iterator[str]:
    round_ = context.state.round
    for survivor in selection.ranked(round_.survivors())[:3]:
        check = round_.checks.get(survivor.op_id)
        fates = [violation.witness for violation in check.verdict.violations] if check else []
        fates.append(f"{survivor.leaves} still fail" if survivor.leaves else "it most likely passes by accident")
        yield f"{survivor.edit.path}:{survivor.edit.line}: {survivor.edit.reason}; but {fates[0]}"
    for task, report in round_.answered():
        for index, lead in report.leads[:2]:
            suspect = observation.suspects[task.actions[index].suspect]
            yield f"{suspect.path}:{suspect.line}: a test would pass if {lead}"
