"""The HTML page of `pforge show --html`, from the template `page.html`. It has no script and nothing to fetch."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2

from pforge.records.redaction import redact
from pforge.records.results import FixResult, SuspectLine
from pforge.reflector.exports.sources import ResultSources, plain
from pforge.reflector.report import failure

CONTEXT_LINES, MOST_SUSPECTS, LONGEST_LINE = 4, 10, 400


class Row(NamedTuple):
    number: int
    text: str
    suspect: SuspectLine | None


def render(sources: ResultSources) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters.update(plain=plain, failure=failure)
    fix = sources.result if isinstance(sources.result, FixResult) else None
    suspects = fix.suspects[:MOST_SUSPECTS] if fix else []
    paths = dict.fromkeys(suspect.path for suspect in suspects)
    files = {path: list(_rows(sources.before(path), path, suspects)) for path in paths}
    likeliest = max((suspect.chance for suspect in suspects), default=1.0)
    return pages.get_template("page.html").render(sources=sources, fix=fix, files=files, likeliest=likeliest)


def _rows(source: str, path: str, suspects: list[SuspectLine]) -> Iterator[Row]:
    marked = {suspect.line: suspect for suspect in reversed(suspects) if suspect.path == path}
    for number, text in enumerate(io.StringIO(source).readlines(), 1):
        if any(abs(number - line) <= CONTEXT_LINES for line in marked):
            yield Row(number, redact(text.rstrip("\r\n"))[:LONGEST_LINE], marked.get(number))
