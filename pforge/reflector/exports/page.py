"""One HTML page, with no script and nothing to fetch."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2

from pforge.records.redaction import redact
from pforge.records.results import FixResult, SuspectLine
from pforge.reflector.exports.exhibit import Exhibit, plain
from pforge.reflector.report import failure

AROUND, MOST_SUSPECTS, LONGEST_LINE = 4, 10, 400


class Row(NamedTuple):
    number: int
    text: str
    suspect: SuspectLine | None


def render(exhibit: Exhibit) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters.update(plain=plain, failure=failure)
    fix = exhibit.result if isinstance(exhibit.result, FixResult) else None
    suspects = fix.suspects[:MOST_SUSPECTS] if fix else []
    paths = dict.fromkeys(one.path for one in suspects)
    files = {path: list(_rows(exhibit.before(path), [one for one in suspects if one.path == path])) for path in paths}
    likeliest = max((one.chance for one in suspects), default=1.0)
    return pages.get_template("page.html").render(exhibit=exhibit, fix=fix, files=files, likeliest=likeliest)


def _rows(source: str, suspects: list[SuspectLine]) -> Iterator[Row]:
    marked = {one.line: one for one in reversed(suspects)}
    for number, text in enumerate(io.StringIO(source).readlines(), 1):
        if any(abs(number - line) <= AROUND for line in marked):
            yield Row(number, redact(text.rstrip("\r\n"))[:LONGEST_LINE], marked.get(number))
