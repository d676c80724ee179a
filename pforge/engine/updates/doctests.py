"""Updates the output that an example in a docstring or a document expects."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..code.source import Source
from ..protocol.outcomes import Failure
from .checks import Proposal, expecting, is_steady

# A prompt and its continuations, and then the output: up to a blank line, a prompt, or the end of a string or a block.
EXAMPLE = re.compile(
    r"""(?m)^([ \t]*)>>> (.*)\n(?:[ \t]*\.\.\. .*\n)*((?:(?![ \t]*(?:>>>|$|```))(?:(?!\"\"\"|''').)+\n)*)"""
)


def examples(source: Source, failure: Failure) -> Iterator[Proposal]:
    got, want = failure.compared
    if want.startswith("Traceback") and got.startswith("Traceback"):
        lines = [*want.split("\n")[:-1], got.split("\n")[-1]]
        is_same_kind = lines[-1].partition(":")[0] == want.split("\n")[-1].partition(":")[0]
        got = "\n".join(lines) if is_same_kind else ""  # another exception may be a crash
    if not (got and is_steady(got, want)):
        return
    for found in EXAMPLE.finditer(source.text):
        if _words(found[2]) == _words(failure.message.partition("\n")[0]) and _words(found[3]) == _words(want):
            text = "".join(f"{found[1]}{line if line.strip() else '<BLANKLINE>'}\n" for line in got.split("\n"))
            for written in dict.fromkeys([text.replace("\\", "\\\\"), text]):  # for a plain string, and a raw one
                yield Proposal(((source.path, *found.span(3), written),), expecting(got, want), got)


def _words(text: str) -> list[str]:
    return text.replace("\\", "").split()
