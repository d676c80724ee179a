"""A review's result, laid out for people."""

from pforge.records.reviews import Finding, ReviewResult
from pforge.reflector.bus import Line
from pforge.reflector.report import labelled, plural

STYLES = {"accept": "bold green", "refine": "bold yellow", "rollback": "bold red"}
SHOWN = 15


def verdict(result: ReviewResult) -> list[Line]:
    if result.decision in ("blocked", "nothing"):
        label = "Blocked" if result.decision == "blocked" else "Nothing"
        return [*labelled(label, result.message, result.remedy), *labelled("Note", *result.notes, style="dim")]
    tests = ", ".join(f"{count:,} {status}" for status, count in sorted(result.tests.items())) or "no tests"
    facts = [f"score {result.score:.2f}", f"{plural(len(result.files), 'file')} since {result.base[:7]}", tests]
    lines: list[Line] = [
        [
            (f"  {result.decision}", STYLES[result.decision]),
            (f" · {' · '.join(facts)} · {result.seconds:.1f} s", "bold"),
        ]
    ]
    for finding in result.findings[:SHOWN]:
        lines += [[], [(f"  {place_of(finding)}", "cyan"), (f"{finding.message} ", ""), (f"[{finding.rule}]", "dim")]]
        lines += [*labelled("Evidence", finding.evidence), *labelled("Remedy", finding.remedy)]
    lines += [[]]
    if (left_out := len(result.findings) - SHOWN) > 0:
        lines += labelled("", f"and {left_out:,} more, in the report")
    if step := result.step:
        lines += labelled("Step", f"{step.id} is {step.status}, after {plural(step.attempts, 'attempt')}")
    return [*lines, *labelled("Note", *result.notes, style="dim"), *labelled("Report", result.report or "")]


def place_of(finding: Finding) -> str:
    return f"{finding.path}{f':{finding.line}' * bool(finding.line)}: " if finding.path else ""
