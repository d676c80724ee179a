"""The text report of a review."""

from pforge.records.reviews import Finding, ReviewResult
from pforge.reflector.layout import Line, labelled, plural

STYLES = {"accept": "bold green", "refine": "bold yellow", "rollback": "bold red"}
SHOWN_FINDINGS = 15


def review_report(result: ReviewResult) -> list[Line]:
    if result.decision in ("blocked", "nothing"):
        label = "Blocked" if result.decision == "blocked" else "Nothing"
        return [*labelled(label, result.message, result.remedy), *labelled("Note", *result.notes, style="dim")]
    tests = ", ".join(f"{count:,} {status}" for status, count in sorted(result.tests.items())) or "no tests"
    facts = [f"score {result.score:.2f}", f"{plural(len(result.files), 'file')} since {result.base[:7]}", tests]
    summary = f" · {' · '.join(facts)} · {result.seconds:.1f} s"
    lines: list[Line] = [[(f"  {result.decision}", STYLES[result.decision]), (summary, "bold")]]
    for finding in result.findings[:SHOWN_FINDINGS]:
        location = (f"  {location_of(finding)}", "cyan")
        lines += [[], [location, (f"{finding.message} ", ""), (f"[{finding.rule}]", "dim")]]
        lines += [*labelled("Evidence", finding.evidence), *labelled("Remedy", finding.remedy)]
    lines += [[]]
    if (left_out := len(result.findings) - SHOWN_FINDINGS) > 0:
        lines += labelled("", f"and {left_out:,} more, in the report")
    lines += [*labelled("Cause", result.cause), *labelled("Doubt", *(doubt.text for doubt in result.doubts))]
    if step := result.step:
        lines += labelled("Step", f"{step.id} is {step.status}, after {plural(step.attempts, 'attempt')}")
    return [*lines, *labelled("Note", *result.notes, style="dim"), *labelled("Report", result.report or "")]


def location_of(finding: Finding) -> str:
    line = f":{finding.line}" if finding.line else ""
    return f"{finding.path}{line}: " if finding.path else ""
