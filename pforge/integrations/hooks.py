"""Answers a coding agent's hooks: notes where it began, reviews its work when it stops, and remembers the outcome."""

import contextlib
import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

from pforge.api import reflection
from pforge.api.project import Project
from pforge.api.reviewing import review_change
from pforge.errors import PForgeError
from pforge.intake.request import find_root
from pforge.integrations.worktrees import in_each_worktree, worked_in
from pforge.limits import TooLarge
from pforge.records.base import Record
from pforge.records.reviews import ReviewResult
from pforge.reflector.bus import EventBus, Relay
from pforge.reflector.review_report import location_of
from pforge.reviewer.evidence import ReviewInputs, text_in, turns_in
from pforge.settings import LONGEST_LIMIT
from pforge.snapshots import git
from pforge.snapshots.snapshot import fingerprint
from pforge.storage.store import digest_of, parse

BEGINNINGS, ENDINGS = ("SessionStart", "UserPromptSubmit"), ("Stop", "SubagentStop", "TaskCompleted")
MOST_FINDINGS = 10
REVIEWS_SHARE = 0.85  # of the time that is left; the rest is for a review that overruns its limit


class Call(Record):
    hook_event_name: str
    session_id: str = ""
    cwd: str = "."
    transcript_path: str | None = None
    agent_transcript_path: str | None = None  # a subagent's own
    stop_hook_active: bool = False
    last_assistant_message: str | None = None
    task_id: str | None = None
    task_subject: str | None = None
    task_description: str | None = None

    @property
    def transcript(self) -> Path | None:
        path = self.agent_transcript_path or self.transcript_path
        return Path(os.path.expanduser(path)) if path else None


class Session(Record):
    version: Literal[1] = 1
    base: str | None = None  # the commit at which the agent began
    settled: str = ""  # the fingerprint of the last state that needs no review: the initial one, or one let through
    refusals: int = 0  # how many times in a row the agent was sent back


class Answer(NamedTuple):
    objection: str = ""  # for the agent, who must go on
    remark: str = ""  # for the user


def configuration(seconds: int) -> dict[str, Any]:
    handler = {
        "type": "command",
        "command": shlex.join([sys.executable, "-P", "-m", "pforge", "hook", f"--timeout={seconds}"]),
        "timeout": seconds,
    }
    return {"hooks": {event: [{"hooks": [handler]}] for event in ("SessionStart", "Stop", "TaskCompleted")}}


def read_call(payload: dict[str, Any]) -> Call:
    try:
        return Call.model_validate(payload)
    except ValidationError as error:
        problem = error.errors()[0]
        raise PForgeError(f"The hook's payload has a bad `{problem['loc'][0]}`: {problem['msg']}.") from None


def home_of(call: Call) -> Path:
    """Where the session began. Claude Code's variable stays there, while `cwd` follows the agent."""
    began = os.environ.get("CLAUDE_PROJECT_DIR")
    return Path(began if began and (git.answers(Path(began)) or not git.answers(Path(call.cwd))) else call.cwd)


def answer(home: Project, call: Call, deadline: float, bus: EventBus) -> Answer:
    """`home` keeps the session's notes and episodes, since a worktree is soon removed."""
    if call.hook_event_name not in (*BEGINNINGS, *ENDINGS):
        return Answer()
    if not git.answers(home.root):  # it may be any folder, so it is left alone
        _capture(home, call, [])
        raise PForgeError(f"{home.root} is not in a git repository, so no work there can be reviewed.")
    if call.hook_event_name in BEGINNINGS:
        _begin(home, call)
        return Answer()
    folders = worked_in(home.folder, Path(call.cwd), call.transcript)
    answers, results = [], []
    for done, folder in enumerate(folders):
        seconds = (deadline - time.time()) * REVIEWS_SHARE / (len(folders) - done)
        with Project(folder, home.flags, for_review=True) as project:
            verdict, result = _judge(home, project, call, seconds, EventBus(Relay(bus)))
        where = f"In {project.root}: " if project.root != home.root or len(folders) > 1 else ""
        answers.append(Answer(*(text and where + text for text in verdict)))
        results += [result] if result else []
    objection, remark = ("\n".join(filter(None, texts)) for texts in zip(*answers, strict=True))
    if not objection:
        _capture(home, call, results)
    return Answer(objection, remark)


def _note_name(home: Project, call: Call, root: Path) -> str:
    name = f"session:{call.session_id}"
    return name if root == home.root else f"{name}:{digest_of(os.fsencode(root))}"


def _begin(home: Project, call: Call) -> None:
    """Note the starting state of every worktree, since the agent may enter any. A resumed session keeps its notes."""
    if home.store.recall(_note_name(home, call, home.root)):
        return
    for root in dict.fromkeys([home.root, *map(find_root, in_each_worktree(home.folder).values())]):
        with contextlib.suppress(PForgeError, OSError):  # a review there would say what is wrong
            began = Session(base=git.commit_of(root, "HEAD") or None, settled=fingerprint(root, home.cache)[0])
            home.store.remember(_note_name(home, call, root), began.model_dump_json())


def _session(home: Project, call: Call, root: Path) -> Session:
    if known := home.store.recall(_note_name(home, call, root)):
        return parse(Session, known)
    if home.store.recall(_note_name(home, call, home.root)):  # so this worktree was made during the session
        return Session(base=git.first_head(root) or None)
    return Session()


def _judge(
    home: Project, project: Project, call: Call, seconds: float, bus: EventBus
) -> tuple[Answer, ReviewResult | None]:
    session, files = _session(home, call, project.root), fingerprint(project.root, project.cache)[0]
    if files == session.settled:
        return Answer(), None
    settings = project.settings_at(session.base)
    limit = max(min(settings.time_limit or seconds, seconds, LONGEST_LIMIT), 0.1)
    project.flags["time_limit"] = limit
    criteria = list(filter(None, [call.task_subject, call.task_description]))
    result = review_change(project, bus, [], ReviewInputs(session.base, criteria, transcript=call.transcript))
    # The suite's first run gets half of the time. An agent that was sent back for slow tests might cut them down.
    is_late = result.seconds > limit / 3 and {finding.rule for finding in result.findings} == {"unfinished"}
    goes_on = call.stop_hook_active or call.hook_event_name == "TaskCompleted"
    refusals = session.refusals + 1 if goes_on else 1
    refuses = result.decision in ("refine", "rollback") and refusals < settings.attempts and not is_late
    facts = {"refusals": refusals} if refuses else {"refusals": 0, "settled": files}
    home.store.remember(_note_name(home, call, project.root), session.model_copy(update=facts).model_dump_json())
    if refuses:
        return Answer(objection=_findings(result)), result
    remark = ""
    if is_late:
        remark = out_of_time(result.seconds)
    elif result.decision == "blocked":
        remark = f"pForge could not review this work. {result.message} {result.remedy}"
    elif result.findings:
        remark = f"After {refusals} attempts the work is still not accepted. {_findings(result)}"
    return Answer(remark=remark), result


def out_of_time(seconds: float) -> str:
    return f"pForge has not accepted this work: its review did not end within {seconds:.0f} s. Run `pforge review`."


def _findings(result: ReviewResult) -> str:
    lines = [f"pForge's review says {result.decision}. {result.message}"]
    for finding in result.findings[:MOST_FINDINGS]:
        problem = f"{location_of(finding)}{finding.message}"
        lines.append(f"- {problem} Evidence: {finding.evidence}. Remedy: {finding.remedy}")
    return "\n".join(lines)


def _capture(project: Project, call: Call, results: list[ReviewResult]) -> None:
    """Store an episode for each changed worktree. A task always gets exactly one, from its worst review."""
    changed = [result for result in results if result.files]
    if call.task_id:
        _store_episode(project, call, min(changed or results, key=_is_success, default=None))
    else:
        for result in changed:
            _store_episode(project, call, result)


def _is_success(result: ReviewResult | None) -> bool:
    return result is None or result.decision in ("accept", "nothing")


def _store_episode(project: Project, call: Call, result: ReviewResult | None) -> None:
    turns = []
    with contextlib.suppress(OSError, ValueError, TooLarge):  # the review has already reported an unreadable transcript
        turns = turns_in(text_in(call.transcript), 1000) if call.transcript else []
    asked, said = ([turn.text for turn in turns if turn.role == role][-1:] for role in ("user", "assistant"))
    task = {
        "id": call.task_id or call.session_id or "session",
        "summary": call.task_subject or call.last_assistant_message or "".join(said),
        "objectives": call.task_description or asked,
        "episode_ids": [result.job] if result else [],
        "metadata": {"files": [file.path for file in result.files], "review": result.decision} if result else {},
    }
    event = f"{call.session_id}/{call.task_id or (result and result.job)}"
    payload = {"type": "task.completed", "event_id": event, "success": _is_success(result), "task": task}
    reflection.capture(project, [payload])
