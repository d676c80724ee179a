"""The four states of the prompt, as a fold of events."""

from typing import Any, Literal

from pforge.records.base import Record
from pforge.reflector.events import RuntimeEvent

STYLES = {"quiet": "", "pending": "green", "critical": "red", "typing": "cyan"}
LONGEST_ALARM = 40


class PromptInfo(Record):
    state: Literal["quiet", "pending", "critical", "typing"] = "quiet"
    proposals: int = 0
    alarm: str = ""
    agent: str = ""  # the one at work

    @property
    def badge(self) -> str:
        alarm = self.alarm if len(self.alarm) <= LONGEST_ALARM else self.alarm[: LONGEST_ALARM - 1] + "…"
        proposals = f"{self.proposals:,} proposal{'s' * (self.proposals != 1)}"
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
        elif event.type == "error" and event.source not in ("cli", "stream"):  # an agent's, and not a slip of the user
            self._alarm = f"{event.source}: {data.get('error', '')}".partition("\n")[0]
        elif event.type == "message":
            self._take_message(job, event)

    def forget(self, job: str) -> None:
        """Nobody is at work on this job."""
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
                self._alarm = f"no patch for {gaps:,} test{'s' * (gaps != 1)}"


class Prompting:
    """The part of the Reflector protocol that most have in common. A reflector hands its events to `prompt`."""

    def __init__(self) -> None:
        self.prompt = Prompt()

    def emit_human(self, lines: list[list[tuple[str, str]]]) -> None:
        """Only a terminal prints at once. The others find both outputs in the command's last event."""

    def emit_semantic(self, data: Any) -> None:
        """Likewise."""

    def get_prompt_state(self) -> PromptInfo:
        return self.prompt.info()

    def render_prompt(self, info: PromptInfo) -> list[tuple[str, str]]:
        badge = [(f"{info.badge} ", STYLES[info.state])] if info.badge else []
        return [("pforge ", "bold"), *badge, ("> ", "")]
