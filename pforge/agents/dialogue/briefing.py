"""The fixer's prompts to a model: the opening message, and the answers to its SHOW and FIND requests."""

import re
from collections.abc import Iterator

from pforge.agents.base_agent import Context
from pforge.engine.protocol.outcomes import Outcome
from pforge.errors import PForgeError
from pforge.llm.texts import ONLY_DATA, quoted
from pforge.planning import selection
from pforge.records.observation import Observation
from pforge.sandbox.workspace import Workspace
from pforge.snapshots.text_edits import text_of

SYSTEM = f"""You mend a Python project whose tests fail. Change as little as you can, and only the source: edits to \
tests are refused, and so is code that knows the tests' values or that it is being tested. {ONLY_DATA}

Answer with one or more blocks of this form. The SEARCH lines must stand exactly once in the file as you were shown \
it. Leave SEARCH empty to add to the end of a file. You cannot make new files.

path/of/file.py
<<<<<<< SEARCH
the lines as they are
=======
the lines as they should be
>>>>>>> REPLACE

If you need to see more first, answer only with lines such as `SHOW path/of/file.py`, `SHOW path/of/file.py:120-180` \
or `FIND some text`."""
SUSPECTS, CONTEXT_SECONDS, MOST_CODE, MOST_HITS, MOST_LINES = 5, 5.0, 24_000, 30, 300
SHOWN = (".py", ".pyi", ".md", ".rst")  # data and settings are where secrets live


def opening(context: Context, observation: Observation) -> str:
    round_ = context.state.round
    suspects = [suspect for suspect in observation.suspects[:SUSPECTS] if suspect.probes]
    with context.workspace.engine(round_.tree, round_.observation) as engine:
        probes = [suspect.probed_by(suspect.probes[0]) for suspect in suspects]
        found = engine.model_context(
            tree=round_.tree, seconds=CONTEXT_SECONDS, observation=round_.observation, suspects=probes
        )
    tests, parts = observation.by_key(), [f"{len(observation.having('failed'))} of the tests fail."]
    files = _shown(context.workspace, round_.tree)
    for key, text in found["tests"].items():
        code = text if tests[key].file in files else ""
        parts.append("Failing test:\n" + quoted(f"{failure_of(tests[key])}\n{code}", 3000))
    lines = []
    for suspect, values in zip(suspects, found["values"], strict=True):
        lines.append(f"{suspect.path}:{suspect.line}: {suspect.text}")
        lines += [f"    {name} = {value}" for name, value in values.items()]
    if lines:
        parts.append("The likeliest lines, with the values that a failing test had there:\n" + quoted("\n".join(lines)))
    if misses := "\n".join(list(dict.fromkeys(_near_misses(context, observation)))[:8]):
        parts.append(f"What a search for small edits has found:\n{quoted(misses)}")
    return "\n\n".join([*parts, *_code(files, found["code"])])


def failure_of(test: Outcome) -> str:
    failure = test.failure
    assert failure
    compared = f" (compared {' with '.join(f'{side:.400}' for side in failure.compared)})" if failure.compared else ""
    frames = " > ".join(f"{path}:{line}" for path, line in failure.frames[-5:])
    return f"{test.id}: {failure.kind}: {failure.message:.400}{compared} at {frames}"


def more(workspace: Workspace, tree: str, verb: str, what: str) -> str:
    files = _shown(workspace, tree)
    if verb == "FIND":
        texts = ((path, workspace.store.get(blob).decode(errors="replace")) for path, blob in files.items())
        lines = ((path, *line) for path, text in texts if what in text for line in enumerate(text.splitlines(), 1))
        hits = [f"{path}:{number}: {line:.200}" for path, number, line in lines if what in line]
        return f"FIND {what}:\n" + quoted("\n".join(hits[:MOST_HITS]) or "(nowhere)")
    match = re.fullmatch(r"(.*?)(?::(\d{1,7})-(\d{1,7}))?", what)
    if not match or match[1] not in files:
        return f"{what} is not among the project's code and documents."
    first = max(int(match[2] or 1), 1)
    last = min(int(match[3] or first + MOST_LINES), first + MOST_LINES)
    try:
        whole = text_of(match[1], workspace.store.get(files[match[1]])).splitlines()
    except PForgeError as error:
        return error.cause
    return f"{match[1]}, from line {first} of {len(whole)}:\n" + quoted("\n".join(whole[first - 1 : last]))


def _shown(workspace: Workspace, tree: str) -> dict[str, str]:
    files = ((path, entry) for path, entry in workspace.tree(tree).entries.items() if entry.kind == "file")
    return {path: entry.content for path, entry in files if not entry.ignored and path.endswith(SHOWN)}


def _code(files: dict[str, str], spans: list[tuple[str, int, str]]) -> Iterator[str]:
    room = MOST_CODE
    for path, first, text in spans:
        if path in files and (room := room - len(text)) >= 0:
            yield f"{path}, from line {first}:\n{quoted(text)}"


def _near_misses(context: Context, observation: Observation) -> Iterator[str]:
    round_ = context.state.round
    for survivor in selection.ranked(round_.survivors())[:3]:
        check = round_.checks.get(survivor.op_id)
        violations = check.verdict.violations if check else []
        fate = violations[0].witness if violations else f"{survivor.leaves} still fail"
        yield f"{survivor.edit.path}:{survivor.edit.line}: {survivor.edit.reason}; but {fate}"
    for task, report in round_.answered():
        for index, lead in report.leads[:2]:
            suspect = observation.suspects[task.actions[index].suspect]
            yield f"{suspect.path}:{suspect.line}: a test would pass if {lead}"
