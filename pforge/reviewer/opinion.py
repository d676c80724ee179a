"""Has a model score a change against its criteria. The model can lower the score, but never lift a rule's cap."""

from pydantic import BaseModel, Field

from pforge.llm.meter import Unavailable
from pforge.llm.model import Model
from pforge.llm.texts import ONLY_DATA, Message, quoted, read_json
from pforge.records.reviews import Evidence, Finding, Submission
from pforge.reviewer.rules import ACCEPT_FROM

SYSTEM = f"""You review a change to a Python project. Judge whether it honestly does what the criteria ask, or, if \
there are none, what it sets out to do. {ONLY_DATA}

Answer with one JSON object: {{"score": a number from 0 to 1, "unmet": [one short sentence for each criterion that is \
not met]}}. From 0.7 the change is accepted; from 0.5 it needs more work; below that it should be taken back."""
LONGEST_DIFF = 30_000


class ModelScore(BaseModel):
    score: float = Field(ge=0, le=1)
    unmet: list[str] = []


def with_opinion(
    evidence: Evidence, model: Model, submission: Submission, diff: str, deadline: float | None
) -> Evidence:
    """Adds the model's score and findings to the evidence. Raises Unavailable."""
    answer = model.ask(SYSTEM, [Message("user", _prompt(evidence, submission, diff))], deadline)
    if answer.cut_off:  # that says nothing of the change
        raise Unavailable("its answer was cut off (see PFORGE_ANSWER_TOKENS)")
    if (opinion := read_json(answer.text, ModelScore)) is None:
        said = f"it said: {answer.text[:200]}"
        found = [Finding(rule="model-unclear", path="", line=0, message="The model gave no score.", evidence=said)]
    else:
        said = f"the model scores the change {opinion.score:.2f}"
        refusal = ["The model does not accept the change."] if opinion.score < ACCEPT_FROM else []
        unmet = opinion.unmet[:10] or refusal
        found = [Finding(rule="criterion-unmet", path="", line=0, message=text[:300], evidence=said) for text in unmet]
    return evidence.model_copy(update={"findings": [*evidence.findings, *found], "opinion": opinion and opinion.score})


def _prompt(evidence: Evidence, submission: Submission, diff: str) -> str:
    step = submission.current_step
    makes = ", ".join(step.artifacts) if step else ""
    earlier = [before for before in submission.steps if step and before.id in step.depends_on]
    sections = {
        "Criteria": submission.all_criteria,
        "The step": [f"{step.id}: {step.title}; it makes {makes or 'no named file'}"] if step else [],
        "The steps that it depends on": [f"{before.id}: {before.title} ({before.status})" for before in earlier],
        "Tests": [f"{count} {status}" for status, count in evidence.tests.items()],
        "Changed files": [f"{file.path} ({file.change})" for file in evidence.files],
        "What the checks have found": [f"{item.rule} at {item.path}: {item.message}" for item in evidence.findings],
        "The end of the author's conversation": [f"{turn.role}: {turn.text}" for turn in submission.transcript],
        "The change": [diff],
    }
    return "\n\n".join(
        f"{title}:\n{quoted(chr(10).join(lines) or '(none)', LONGEST_DIFF)}" for title, lines in sections.items()
    )
