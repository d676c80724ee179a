"""What a team is told when a fleet's job ends: the result of its entry task in Flower, and the webhook's body."""

from typing import Literal

from pforge.records.base import Record
from pforge.records.patches import Confidence
from pforge.records.redaction import Text, redact
from pforge.records.results import Result
from pforge.records.reviews import ReviewResult
from pforge.reflector.layout import first_few, labelled, next_step, printable, truncated, with_remedy
from pforge.reflector.review_report import location_of

FAILED = "failed"  # the status of a call that has no result
LONGEST_DIFF, SHOWN_ITEMS = 20_000, 10  # Flower keeps 100,000 tasks in memory


class Notice(Record):
    version: Literal[1] = 1
    type: Literal["job.ended"] = "job.ended"
    job: str
    status: str
    project: Text = ""
    ref: str | None = None
    summary: Text
    cause: str = ""
    confidence: Confidence | None = None
    doubts: list[str] = []
    diff: str = ""  # for reading, not for applying: secrets are masked, and a long diff is cut
    seconds: float = 0.0
    text: str  # the same, laid out for people


def of_failure(job: str, error: str) -> Notice:
    return Notice(job=job, status=FAILED, summary=error, text=printable(redact(f"{FAILED}: {error}")))


def of_result(result: Result) -> Notice:
    facts = {"job": result.job, "status": result.status, "project": result.project, "seconds": result.seconds}
    lines = labelled("Project", redact(result.project))
    if isinstance(result, ReviewResult):
        summary, diff = with_remedy(result), ""
        findings = [f"{location_of(finding)}{finding.message}" for finding in result.findings]
        lines += labelled("Findings", *first_few(findings, SHOWN_ITEMS))
    else:
        changes = [f"{change.path}:{change.line}: {change.reason}" for change in result.changes]
        summary = "; ".join(first_few(changes, SHOWN_ITEMS)) or with_remedy(result)
        diff, trust = truncated(redact(result.diff), LONGEST_DIFF), result.confidence
        facts |= result.model_dump(include={"ref", "cause", "confidence", "doubts"}) | {"diff": diff}
        lines += [
            *labelled("Cause", result.cause),
            *labelled("Trust", *([f"{trust.level} ({trust.chance:.0%})", "; ".join(trust.reasons)] if trust else [])),
            *labelled("Doubt", *result.doubts),
            *labelled("Revert", f"This takes back a change that is {result.revert}." if result.revert else ""),
            *next_step(result, " --fleet"),
        ]
    details = ["".join(piece for piece, _ in line) for line in lines]
    text = [f"{result.status}: {summary}", "", *details, "", *diff.replace("\r\n", "\n").split("\n")]
    return Notice.model_validate({**facts, "summary": summary, "text": "\n".join(map(printable, text)).rstrip()})
