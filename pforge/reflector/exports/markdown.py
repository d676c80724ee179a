"""Markdown, for a pull request or a job's summary. Whatever comes from the project is set as code."""

import re
from collections.abc import Iterator

from pforge.records.results import FixResult
from pforge.reflector.exports.exhibit import Exhibit, plain
from pforge.reflector.report import plural
from pforge.reflector.terminal import printable

MOST_ITEMS, LONGEST_DIFF, LONGEST_TEXT = 20, 30_000, 500  # a comment on GitHub holds 65,536 characters


def render(exhibit: Exhibit) -> str:
    result, remarks = exhibit.result, exhibit.remarks()
    items = [
        " ".join([*[span(f"{one.path}:{one.line}")] * bool(one.path), f"**{one.rule}**", span(one.message)])
        for one in remarks
    ]
    parts = [f"### pForge: {result.status}", span(exhibit.title), _listed(items)]
    if isinstance(result, FixResult) and result.diff:
        is_long = len(result.diff) > LONGEST_DIFF
        parts += [
            "The diff is too long to show." if is_long else block(result.diff, "diff"),
            _listed([*_facts(result)]),
        ]
    parts.append(_listed([f"**Note** {span(note)}" for note in result.notes]))
    return "\n\n".join(filter(None, parts))


def span(text: str) -> str:
    fence = _fence(text := printable(text[:LONGEST_TEXT]), 1)
    return f"{fence} {text} {fence}"


def block(text: str, language: str) -> str:
    fence = _fence(text := plain(text), 3)
    return f"{fence}{language}\n{text}{fence}" if text[-1:] in ("", "\n") else f"{fence}{language}\n{text}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _listed(items: list[str]) -> str:
    more = [f"and {len(items) - MOST_ITEMS:,} more"] * (len(items) > MOST_ITEMS)
    return "\n".join(f"- {item}" for item in [*items[:MOST_ITEMS], *more])


def _facts(result: FixResult) -> Iterator[str]:
    yield f"**Proof** {plural(result.passed, 'test')} passed in a fresh process, with no test touched."
    if sure := result.confidence:
        yield f"**Trust** {sure.level} ({sure.chance:.0%}): {'; '.join(sure.reasons)}."
    if result.revert:
        yield "**Revert** This takes back a recent change. If you meant that change, update the tests instead."
    yield from (f"**Rival** {span(f'{one.path}:{one.line}: {one.reason}')}" for one in result.rivals)
    yield from (f"**Mends** {span(test.id)}" for test in result.mended)
