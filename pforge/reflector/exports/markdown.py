"""Markdown, for a pull request or a job's summary. Whatever comes from the project is set as code."""

import re
from collections.abc import Iterable, Iterator

from pforge.records.results import FixResult
from pforge.reflector.exports.sources import Remark, ResultSources, plain
from pforge.reflector.layout import first_few, plural, printable

MOST_ITEMS, LONGEST_DIFF, LONGEST_TEXT = 20, 30_000, 500  # a comment on GitHub holds 65,536 characters


def render(sources: ResultSources) -> str:
    result = sources.result
    parts = [f"### pForge: {result.status}", span(sources.title)]
    parts += [span(result.cause)] if isinstance(result, FixResult) and result.cause else []
    parts.append(_listed(map(_item, sources.remarks())))
    if isinstance(result, FixResult) and result.diff:
        diff = "The diff is too long to show." if len(result.diff) > LONGEST_DIFF else block(result.diff, "diff")
        parts += [diff, _listed(_facts(result))]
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


def _item(remark: Remark) -> str:
    text = f"**{remark.rule}** {span(remark.message)}"
    return f"{span(f'{remark.path}:{remark.line}')} {text}" if remark.path else text


def _listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in first_few(list(items), MOST_ITEMS))


def _facts(result: FixResult) -> Iterator[str]:
    label = "Proof" if result.status == "fixed" else "Tests"
    yield f"**{label}** {plural(result.passed, 'test')} passed in a fresh process, with {result.untouched}."
    if trust := result.confidence:
        yield f"**Trust** {trust.level} ({trust.chance:.0%}): {'; '.join(trust.reasons)}."
    if result.revert:
        yield "**Revert** This takes back a recent change. If you meant that change, update the tests instead."
    yield from (f"**Rival** {span(f'{rival.path}:{rival.line}: {rival.reason}')}" for rival in result.rivals)
    yield from (f"**Mends** {span(test.id)}" for test in result.mended)
