"""The text report of a repair job."""

import re
from collections.abc import Iterator, Sequence

from pforge.records.patches import EditSummary, Rival
from pforge.records.results import FailingTest, FixResult, SuspectLine
from pforge.reflector.layout import Line, first_few, labelled, listed, next_step, plural, truncated
from pforge.reflector.tidy_report import tidy_report

SHOWN_TESTS, SHOWN_VALUE = 3, 70
DIFF_STYLES = {"-": "red", "+": "green"}
TRUST_STYLES = {"high": "green", "medium": "", "low": "yellow"}


def report(result: FixResult, options: str = "", shown_suspects: int = 3) -> list[Line]:
    """`options` is appended to the suggested commands, for a user who is not in the project's folder."""
    if result.status == "blocked":
        notes = labelled("Note", *(note for note in result.notes if note.startswith("The workers")), style="dim")
        return [*labelled("Blocked", result.message, style="red"), *labelled("", result.remedy), *notes]
    if result.stopped == "cancelled" and not result.tests:
        return labelled("Stopped", result.message)
    if result.goal == "tidy":
        return tidy_report(result, options)
    lines: list[Line] = [[(f"  {headline(result)}", "bold")]]
    if result.cause or result.doubts:
        lines += [[], *labelled("Cause", result.cause), *labelled("To see it", result.reproduce, style="cyan")]
        lines += labelled("Doubt", *result.doubts, style="yellow")
    if result.diff:
        lines += [[], *_patch(result), [], *_evidence(result)]
    if result.failing:
        is_in_the_source = result.goal != "update" and result.stopped != "no-suspects"
        lines += labelled("Failing", *_tests(result.failing, "gives"))
        lines += _suspects(result.suspects[:shown_suspects]) if is_in_the_source else []
    named = int(result.fault == "order")  # the cause has the first
    lines += labelled("Order", *list(_order([*result.mended, *result.failing]))[named:], style="yellow")
    flaky = (f"{test} passes and fails by chance, so it proves nothing" for test in result.flaky[:SHOWN_TESTS])
    lines += labelled("Flaky", *flaky, style="yellow")
    if result.status != "green" and not result.is_whole and result.stopped != "located":
        lines += labelled("Stopped", result.message)
    lines += labelled("Note", *result.notes, style="dim")
    lines += labelled("Held back", result.held_back, style="yellow")
    if result.update:
        lines += labelled("If meant", f"pforge approve {result.update[:8]}{options} updates the tests", style="cyan")
    return lines + labelled("Next", "" if result.is_whole else result.remedy, style="cyan") + next_step(result, options)


def _suspects(suspects: Sequence[SuspectLine]) -> list[Line]:
    lines: list[Line] = []
    for index, suspect in enumerate(suspects):
        lines += labelled("" if index else "Suspects", _location(suspect), style="cyan")
        lines += labelled("", f"  {suspect.text}")
        lines += labelled("", *(f"  {text}" for text in ("; ".join(suspect.witnesses), *suspect.leads)), style="dim")
    return lines


def headline(result: FixResult) -> str:
    red_tests = [*result.mended, *result.failing]
    failing, uncollected = len(red_tests), sum("::" not in test.id for test in red_tests)
    if result.status == "green":
        start = f"Nothing to mend: the suite is green, with {plural(result.tests, 'test')}"
    elif result.status == "partial":
        files = sum("::" not in test.id for test in result.mended)
        gains = [f"{len(result.mended) - files:,} mended", f"{plural(files, 'file')} importable again" if files else ""]
        start = f"A partial patch: {', '.join(filter(None, gains))}, {len(result.failing):,} still failing"
    elif uncollected:
        start = f"{plural(uncollected, 'file')} cannot be collected"
        if failing > uncollected:
            start += f", and {failing - uncollected:,} of {plural(result.tests, 'test')} fail"
    else:
        start = f"{failing:,} of {plural(result.tests, 'test')} {'fails' if failing == 1 else 'fail'}"
    judged = f"{plural(result.candidates, 'candidate')} judged" if result.candidates else ""
    start += " · a plausible patch" if result.status == "plausible" else ""
    return " · ".join(filter(None, [start, judged, f"{result.seconds:.1f} s"]))


def _location(where: EditSummary | SuspectLine) -> str:
    return f"{where.path}:{where.line}" + (f" in {where.function}()" if where.function else "")


def _patch(result: FixResult) -> Iterator[Line]:
    for file, section in zip(result.files, re.split(r"(?m)^--- (?:a/|/dev/null$)", result.diff)[1:], strict=False):
        changes = [change for change in result.changes if change.path == file.path]
        for change in sorted(changes, key=lambda change: change.line):
            yield [(f"  {_location(change)}", "cyan"), (f": {change.reason}", "")]
        for number, line in enumerate(section.split("\n")[3:]):
            if line[:1] in DIFF_STYLES:
                yield [(f"  {line.removesuffix(chr(13))}", DIFF_STYLES[line[0]])]
            elif line.startswith("@@") and number:
                yield [("  …", "dim")]


def _evidence(result: FixResult) -> list[Line]:
    scope = "all " if result.is_whole and not result.flaky else ""
    passing = f"{scope}{result.passed:,} tests pass" if result.passed != 1 else "1 test passes"
    proof = [f"{passing} in a fresh process", result.untouched, f"{result.sandbox} sandbox"]
    lines = labelled("Mends", *_tests(result.mended, "gave"))
    lines += labelled("Proof" if result.status == "fixed" else "Tests", " · ".join(proof), result.proof or "")
    lines += labelled("No worse", listed(result.checks))
    lines += labelled("Why", *result.explanation)
    if trust := result.confidence:
        warning = ": it may only fit the tests, so read it closely" if result.doubts else ""
        lines += labelled("Trust", f"{trust.level} ({trust.chance:.0%}){warning}", style=TRUST_STYLES[trust.level])
        lines += labelled("", "; ".join(trust.reasons), style="dim")
    lines += _rivals(result.rivals)
    if result.revert:
        whose = "your uncommitted change" if result.revert == "uncommitted" else "a change that is committed"
        outdated = [
            f"{_name(test)}{f' at {test.place}' if test.place else ''}"
            + (f" would have to expect {_short(test.actual)}" if test.actual else "")
            for test in result.mended[:SHOWN_TESTS]
        ]
        warning = f"This takes back {whose}. If you meant that change, update the tests instead:"
        lines += labelled("Revert", warning, *outdated, style="yellow")
    return lines


def _order(tests: Sequence[FailingTest]) -> Iterator[str]:
    for test in [test for test in tests if test.fails_after][:SHOWN_TESTS]:
        others = "the other tests" if test.fails_after == ["*"] else " and ".join(test.fails_after)
        yield f"{_name(test)} passes alone, and fails on what is left behind by {others}"


def _rivals(rivals: Sequence[Rival]) -> list[Line]:
    lines: list[Line] = []
    for rival in rivals:
        alike = f" (the same on {plural(rival.inputs, 'other input')})" if rival.inputs and not rival.input else ""
        lines += labelled("" if lines else "Rivals", f"{rival.path}:{rival.line}: {rival.reason}{alike}")
        if rival.input:
            differs = f"  {_short(rival.input, 2)} {_short(rival.rival)}; with the patch it {_short(rival.patch)}"
            lines += labelled("", differs, style="dim")
    if test := next((rival.test for rival in rivals if rival.test), ""):
        lines += [*labelled("New test", "If the patch is what you mean, keep this:"), *labelled("", test, style="dim")]
    return lines


def failure(test: FailingTest, verb: str) -> str:
    if test.actual is None or test.expected is None:
        return _short(test.error, 2)
    return f"{verb} {_short(test.actual)} instead of {_short(test.expected)}"


def _tests(tests: Sequence[FailingTest], verb: str) -> list[str]:
    return first_few([f"{_name(test)} ({failure(test, verb)})" for test in tests], SHOWN_TESTS)


def _name(test: FailingTest) -> str:
    return _short(test.id.partition("::")[2] or test.id)


def _short(text: str | None, times: int = 1) -> str:
    return truncated((text or "").replace("\n", "\\n"), SHOWN_VALUE * times)
