"""Routes a request in plain words to an intent and its target: offline first, and then by a model if one is set."""

from typing import TYPE_CHECKING

from pforge.intent.classifier import shipped
from pforge.intent.offline import Reading, read
from pforge.intent.targets import Targets
from pforge.records.intents import Intent, Kind

if TYPE_CHECKING:
    from pforge.llm.model import Model

LONGEST = 1000
OFFERS: dict[Kind, str] = {
    "fix": "fix the failing tests",
    "locate": "locate the bug",
    "review": "review a change",
    "tidy": "tidy the code",
    "doctor": "check the environment",
    "status": "show its status",
    "explain": "explain a job",
    "approve": "approve a patch",
    "undo": "undo a patch",
}


def route(text: str, model: "Model | None" = None, deadline: float | None = None) -> Intent:
    """`deadline`, in seconds since the epoch, bounds the wait for the model."""
    text = text.strip()
    if not text:
        return Intent(question=_question(()))
    if len(text) > LONGEST:
        return Intent(question=f"That is more than {LONGEST:,} characters. What should pForge do, in a sentence?")
    text = text.encode(errors="replace").decode()
    reading, targets = read(text, shipped())
    if model:
        from pforge.intent.opinion import consult  # the model tier is slow to import

        reading = consult(model, text, reading, deadline)
    return _intent(reading, targets)


def _intent(reading: Reading, targets: Targets) -> Intent:
    job, base = targets.jobs[0] if len(targets.jobs) == 1 else "", targets.base
    if reading.kind == "review" and not base:  # a commit's hash looks like a job's id
        job, base = ("", job) if len(job) >= 7 and "-" not in job else (job, "")
    return Intent(
        kind=reading.kind,
        chance=round(reading.chance, 3),
        apply=reading.apply,
        paths=targets.paths,
        job=job,
        base=base if reading.kind in ("review", None) else "",
        time_limit=targets.time_limit,
        question="" if reading.kind else f"{reading.doubt} {_question(reading.options)}".strip(),
        options=list(reading.options),
        notes=list(reading.notes),
    )


def _question(options: tuple[Kind, ...]) -> str:
    *others, last = (OFFERS[kind] for kind in options or OFFERS)
    offers = f"{', '.join(others)} or {last}" if others else last
    return f"Should pForge {offers}?" if options else f"What should pForge do? It can {offers}."
