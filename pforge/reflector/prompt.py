"""Folds events into the state of the shell's prompt: quiet, pending, critical or typing."""

from typing import Literal

from pforge.records.base import Record
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.layout import plural, truncated

STYLES = {"quiet": "", "pending": "green", "critical": "red", "typing": "cyan"}
LONGEST_ALARM = 40


class PromptInfo(Record):
    state: Literal["quiet", "pending", "critical", "typing"] = "quiet"
    proposals: int = 0
    alarm: str = ""
    agent: str = ""  # the agent that is working

    @property
    def badge(self) -> str:
        alarm, proposals = truncated(self.alarm, LONGEST_ALARM), plural(self.proposals, "proposal")
        badges = {"pending": f"[{proposals}]", "critical": f"[⚠ {alarm}]", "typing": f"[{self.agent}...]"}
        return badges.get(self.state, "")


class Prompt:
    def __init__(self) -> None:
        self.proposals: set[str] = set()
        self.trouble = ""  # a lasting condition, such as a broker that is away; no event clears it
        self._alarm = ""
        self._working: dict[str, str] = {}  # by job, the agent that took it up last
        self._gaps: dict[str, int] = {}

    def take(self, event: RuntimeEvent) -> None:
        data, job = event.data, event.data.get("job", "")
        if event.type == "task_started":
            self.forget(job)
            self._working[job] = event.source
        elif event.type == "proposal_added" or (event.type == "proposal_resolved" and data.get("state") == "undone"):
            self.proposals.add(job)
        elif event.type == "proposal_resolved":
            self.proposals.discard(job)
            self._alarm = ""
        elif event.type == "error" and event.source not in ("cli", "stream"):  # only an agent's error is an alarm
            self._alarm = f"{event.source}: {data.get('error', '')}".partition("\n")[0]
        elif event.type == "message":
            self._take_message(job, event)

    def forget(self, job: str) -> None:
        """Note that no agent is working on this job."""
        self._working.pop(job, None)

    def info(self) -> PromptInfo:
        alarm, agent = self.trouble or self._alarm, next(reversed(self._working.values()), "")
        return PromptInfo(
            state="critical" if alarm else "typing" if agent else "pending" if self.proposals else "quiet",
            proposals=len(self.proposals),
            alarm=alarm,
            agent=agent,
        )

    def _take_message(self, job: str, event: RuntimeEvent) -> None:
        data, topic = event.data, event.data.get("topic")
        if topic == "JOB.OPENED":
            self._alarm = ""
        elif "gaps" in data:
            self._gaps[job] = data["gaps"]
        elif topic == "JOB.ENDED" and data.get("reason") in ("located", "cancelled"):  # no patch was expected
            self._gaps.pop(job, None)
        elif topic == "JOB.CLOSED":
            self.forget(job)
            gaps = self._gaps.pop(job, 0)
            if data.get("status") == "blocked":
                self._alarm = f"{job[:8]} is blocked"
            elif data.get("status") == "unfixed" and gaps:
                self._alarm = f"no patch for {plural(gaps, 'test')}"
