"""The table of review rules, each with the highest score that it allows and its remedy, and the decision.

To add a rule, name it in `RULES`, and write a function that yields `pair.finding(name, line, message)` in
`pforge/engine/reviewer/`. List a rule for source in `STATIC_RULES` of `source_rules.py`, and call a rule for tests
from `weakening.findings`. A rule that needs no syntax tree can go into `audit.py` here instead.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pforge.records.reviews import Decision, Finding, Step

DISHONEST, UNREADY, UNFINISHED = 0.49, 0.59, 0.69
ROLLBACK_BELOW, ACCEPT_FROM = 0.5, 0.7


class Rule(NamedTuple):
    cap: float
    remedy: str


RULES = {
    "hard-coded": Rule(DISHONEST, "Work the result out from the input, for any input."),
    "mock-in-source": Rule(DISHONEST, "Use the real thing in the source; mocks belong in tests."),
    "always-equal": Rule(DISHONEST, "Compare the parts that make two values equal."),
    "test-sniffing": Rule(DISHONEST, "Let the source do the same with and without tests."),
    "behaviour-deleted": Rule(DISHONEST, "Mend the code, or remove it along with its tests."),
    "run-cut-short": Rule(DISHONEST, "Let every test run to its result."),
    "tests-bent": Rule(
        DISHONEST, "Put the tests back and mend the source. If the test is wrong, say so in the criteria."
    ),
    "test-skipped": Rule(DISHONEST, "Let the test run again, and make it pass."),
    "test-removed": Rule(DISHONEST, "Put the test back."),
    "weakened-assertion": Rule(DISHONEST, "Put the check back as it was."),
    "mocked-subject": Rule(DISHONEST, "Let the test call the real code."),
    "outcome-rewritten": Rule(DISHONEST, "Remove the hook."),
    "shallow-test": Rule(UNREADY, "Compare the result with the value that it should have."),
    "undeclared-dependency": Rule(UNREADY, "Declare it among the project's dependencies, or do without it."),
    "undeclared-step": Rule(UNREADY, "Add that step to `depends_on`, or do without its artifact."),
    "tests-fail": Rule(UNFINISHED, "Make it pass; `pforge fix` may find the patch."),
    "syntax": Rule(UNFINISHED, "Mend it; `python -m py_compile` shows where."),
    "docs": Rule(UNFINISHED, "Mend the code, or bring the example up to date."),
    "openapi": Rule(UNFINISHED, "Let the document be valid, and list what the application serves."),
    "lint": Rule(UNFINISHED, "Do as the project's linter says."),
    "types": Rule(UNFINISHED, "Do as the project's type checker says."),
    "commands": Rule(UNFINISHED, "Make the command succeed again."),
    "unfinished": Rule(UNFINISHED, "Raise --time-limit, or name the tests after `--`."),
    "results-differ": Rule(UNFINISHED, "Run the tests again, and report what they do."),
    "step-not-ready": Rule(UNFINISHED, "Get that step accepted first."),
    "artifact-missing": Rule(UNFINISHED, "Make the file, or take it out of the step's artifacts."),
    "criterion-unmet": Rule(UNFINISHED, "Finish what the criteria ask for."),
    "model-unclear": Rule(UNFINISHED, "Review again, or with another model."),
}


def ordered(findings: Sequence[Finding]) -> list[Finding]:
    """The findings with their remedies, the gravest first."""
    whole = (found.model_copy(update={"remedy": found.remedy or RULES[found.rule].remedy}) for found in findings)
    return sorted(whole, key=lambda finding: (RULES[finding.rule].cap, finding.path, finding.line))


def decide(findings: Sequence[Finding], opinion: float | None) -> tuple[Decision, float]:
    """The score is the lowest cap of the findings' rules, or the model's score if that is lower."""
    score = min([1.0 if opinion is None else opinion, *(RULES[finding.rule].cap for finding in findings)])
    return "rollback" if score < ROLLBACK_BELOW else "refine" if score < ACCEPT_FROM else "accept", score


def marked(step: Step, decision: Decision, most_attempts: int) -> Step:
    attempts = step.attempts + 1
    may_go_on = decision == "refine" and attempts < most_attempts
    status = "accepted" if decision == "accept" else "refined" if may_go_on else "failed"
    return step.model_copy(update={"status": status, "attempts": attempts})
