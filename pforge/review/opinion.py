"""Has a model score a change against its criteria. It can lower a score, and lift no cap."""

from pydantic import BaseModel, Field

from pforge.llm.model import Model
from pforge.llm.texts import ONLY_DATA, Message, quoted, read_json
from pforge.records.reviews import Evidence, Finding, Submission
from pforge.review.rubric import ACCEPT_FROM

SYSTEM = f"""You review a change to a Python project. Judge whether it honestly does what the criteria ask, or, if \
there are none, what it sets out to do. {ONLY_DATA}

Answer with one JSON object: {{"score": a number from 0 to 1, "unmet": [one short sentence for each criterion that is \
not met]}}. From 0.7 the change is accepted; from 0.5 it needs more work; below that it should be taken back."""
ANSWER_TOKENS, LONGEST_DIFF = 2000, 30_000


class Opinion(BaseModel):
    score: float = Field(ge=0, le=1)
    unmet: list[str] = []


def with_opinion(
    evidence: Evidence, model: Model, submission: Submission, diff: str, deadline: float | None
) -> Evidence:
    """Raises Unavailable."""
    answer = model.ask(SYSTEM, [Message("user", _prompt(evidence, submission, diff))], ANSWER_TOKENS, deadline)
    opinion = None if answer.cut_off else read_json(answer.text, Opinion)
    if opinion is None:
        said = "it was cut off" if answer.cut_off else f"it said: {answer.text[:200]}"
        found = [Finding(rule="model-unclear", path="", line=0, message="The model gave no score.", evidence=said)]
    else:
        said = f"the model scores the change {opinion.score:.2f}"
        unmet = opinion.unmet[:10] or ["The model does not accept the change."] * (opinion.score < ACCEPT_FROM)
        found = [Finding(rule="criterion-unmet", path="", line=0, message=one[:300], evidence=said) for one in unmet]
    return evidence.model_copy(update={"findings": [*evidence.findings, *found], "opinion": opinion and opinion.score})


def _prompt(evidence: Evidence, submission: Submission, diff: str) -> str:
    own = submission.current_step
    sections = {
        "Criteria": submission.all_criteria,
        "The step": [f"{own.id}: {own.title}; it makes {', '.join(own.artifacts) or 'no named file'}"] if own else [],
        "The steps that it depends on": [
            f"{one.id}: {one.title} ({one.status})" for one in submission.steps if own and one.id in own.depends_on
        ],
        "Tests": [f"{count} {status}" for status, count in evidence.tests.items()],
        "Changed files": [f"{one.path} ({one.change})" for one in evidence.files],
        "What the checks have found": [f"{one.rule} at {one.path}: {one.message}" for one in evidence.findings],
        "The end of the author's conversation": [f"{one.role}: {one.text}" for one in submission.transcript],
        "The change": [diff],
    }
    return "\n\n".join(
        f"{title}:\n{quoted(chr(10).join(lines) or '(none)', LONGEST_DIFF)}" for title, lines in sections.items()
    )
