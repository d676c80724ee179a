"""Answers a coding agent's hooks: notes where it began, reviews its work when it stops, and remembers the outcome."""

import contextlib
import os
import shlex
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

from pforge.api import reflection
from pforge.api.project import Project
from pforge.api.reviewing import review_change
from pforge.errors import PForgeError
from pforge.limits import TooLarge
from pforge.messaging.base import Record
from pforge.messaging.reviews import ReviewResult
from pforge.recovery.evidence import Handed, text_in, turns_in
from pforge.reflector.bus import EventBus
from pforge.reflector.verdict import place_of
from pforge.sandbox import git
from pforge.sandbox.snapshot import fingerprint
from pforge.storage.store import parse

BEGINNINGS, ENDINGS = ("SessionStart", "UserPromptSubmit"), ("Stop", "SubagentStop", "TaskCompleted")
HOOK_SECONDS, MOST_FINDINGS = 600, 10


class Call(Record):
    hook_event_name: str
    session_id: str = ""
    cwd: str = "."
    transcript_path: str | None = None
    stop_hook_active: bool = False
    last_assistant_message: str | None = None
    task_id: str | None = None
    task_subject: str | None = None
    task_description: str | None = None


class Session(Record):
    version: Literal[1] = 1
    base: str | None = None  # the commit at which the agent began
    settled: str = ""  # the fingerprint of files that need no review: as it found them, or as they were let go
    refusals: int = 0  # in a row


class Answer(NamedTuple):
    objection: str = ""  # for the agent, who must go on
    remark: str = ""  # for the user


def configuration() -> dict[str, Any]:
    handler = {
        "type": "command",
        "command": shlex.join([sys.executable, "-P", "-m", "pforge", "hook"]),
        "timeout": HOOK_SECONDS,
    }
    return {"hooks": {event: [{"hooks": [handler]}] for event in ("SessionStart", "Stop", "TaskCompleted")}}


def read_call(payload: dict[str, Any]) -> Call:
    try:
        return Call.model_validate(payload)
    except ValidationError as error:
        problem = error.errors()[0]
        raise PForgeError(f"The hook's payload has a bad `{problem['loc'][0]}`: {problem['msg']}.") from None


def folder_of(call: Call) -> Path:
    """The agent may have changed its folder since it began."""
    return Path(os.environ.get("CLAUDE_PROJECT_DIR") or call.cwd)


def answer(project: Project, bus: EventBus, call: Call) -> Answer:
    if call.hook_event_name not in (*BEGINNINGS, *ENDINGS):
        return Answer()
    if not git.answers(project.root):  # it may be any folder, so it is left alone
        _capture(project, call, None)
        raise PForgeError(f"{project.root} is not in a git repository, so no work there can be reviewed.")
    name, files = f"session:{call.session_id}", fingerprint(project.root, project.cache)[0]
    known = project.store.recall(name)
    if call.hook_event_name in BEGINNINGS and not known:  # a session that is resumed keeps its base
        began = Session(base=git.commit_of(project.root, "HEAD") or None, settled=files)
        project.store.remember(name, began.model_dump_json())
    session = parse(Session, known) if known else Session()
    if call.hook_event_name not in ENDINGS:
        return Answer()
    if files == session.settled:
        _capture(project, call, None)
        return Answer()
    transcript = Path(call.transcript_path).expanduser() if call.transcript_path else None
    criteria = list(filter(None, [call.task_subject, call.task_description]))
    result = review_change(project, bus, [], Handed(session.base, criteria, transcript=transcript))
    goes_on = call.stop_hook_active or call.hook_event_name == "TaskCompleted"
    refusals = session.refusals * goes_on + 1
    refuses = result.decision in ("refine", "rollback") and refusals < project.settings_at(session.base).attempts
    facts = {"refusals": refusals} if refuses else {"refusals": 0, "settled": files}
    project.store.remember(name, session.model_copy(update=facts).model_dump_json())
    if refuses:
        return Answer(objection=_findings(result))
    _capture(project, call, result)
    if result.decision == "blocked":
        return Answer(remark=f"pForge could not review this work. {result.message} {result.remedy}")
    if result.findings:
        return Answer(remark=f"After {refusals} attempts the work is still not accepted. {_findings(result)}")
    return Answer()


def _findings(result: ReviewResult) -> str:
    shown = result.findings[:MOST_FINDINGS]
    lines = (f"- {place_of(one)}{one.message} Evidence: {one.evidence}. Remedy: {one.remedy}" for one in shown)
    return "\n".join([f"pForge's review says {result.decision}. {result.message}", *lines])


def _capture(project: Project, call: Call, result: ReviewResult | None) -> None:
    if not (call.task_id or (result and result.files)):
        return
    turns = []
    with contextlib.suppress(OSError, ValueError, TooLarge):  # the review has said so
        turns = turns_in(text_in(Path(call.transcript_path).expanduser()), 1000) if call.transcript_path else []
    asked, said = ([one.text for one in turns if one.role == role][-1:] for role in ("user", "assistant"))
    task = {
        "id": call.task_id or call.session_id or "session",
        "summary": call.task_subject or call.last_assistant_message or "".join(said),
        "objectives": call.task_description or asked,
        "episode_ids": [result.job] if result else [],
        "metadata": result and {"files": [one.path for one in result.files], "review": result.decision},
    }
    event = f"{call.session_id}/{call.task_id or (result and result.job)}"
    success = result is None or result.decision in ("accept", "nothing")
    payload = {"type": "task.completed", "event_id": event, "success": success}
    reflection.capture(project, [{**payload, "task": {**task, "metadata": task["metadata"] or {}}}])
