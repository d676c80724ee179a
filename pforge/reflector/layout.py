"""The building blocks of text output: labelled lines, counts and shortened lists."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `pforge --help` imports this module, and must stay quick
    from pforge.records.results import FixResult, Result

# A line of output: pieces of text, each with the name of a style. The text is never read as markup.
Line = list[tuple[str, str]]
LABEL = 10  # the width of the column of labels
# Characters that could move the cursor, or make code read in another order than it runs.
UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' if count != 1 else ''}"


def truncated(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def first_few(items: Sequence[str], most: int) -> list[str]:
    return [*items[:most], f"and {len(items) - most:,} more"] if len(items) > most else list(items)


def listed(names: Sequence[str]) -> str:
    return " · ".join(first_few(names, 4))


def labelled(label: str, *texts: str, style: str = "") -> list[Line]:
    """The label stands beside the first line. Empty texts are left out, and without any text so is the label."""
    lines = [line for text in texts if text for line in text.split("\n")]
    return [[(f"  {'' if index else label:<{LABEL}}", "bold"), (line, style)] for index, line in enumerate(lines)]


def with_remedy(result: "Result") -> str:
    return f"{result.message} {result.remedy}".strip()


def next_step(result: "FixResult", options: str) -> list[Line]:
    """The command that applies the patch, or that takes it back. `options` is appended to that command."""
    if result.applied:
        paths = listed([file.path for file in result.files]).replace(" · ", ", ")
        return labelled("Applied", f"to {paths}; `pforge undo{options}` takes it back", style="green")
    label = "Apply it" if result.status == "fixed" else "If right"
    return labelled(label, f"pforge approve {result.job[:8]}{options}", style="cyan") if result.diff else []
