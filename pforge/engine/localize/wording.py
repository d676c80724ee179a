"""Evidence from a suspect's own text: its kind, its size, and the words that it shares with the failures."""

from __future__ import annotations

import ast
import math
from collections import Counter
from collections.abc import Collection, Sequence

from ..code.names import IDENTIFIER, words_of
from ..code.sites import FUNCTIONS, blocks_of
from ..protocol.outcomes import Outcome
from .suspect import Suspect

KINDS: dict[str, tuple[type, ...]] = {
    "a condition": (ast.If, ast.While),
    "a return": (ast.Return,),
    "an assignment": (ast.Assign, ast.AnnAssign, ast.AugAssign),
    "a raise": (ast.Raise,),
    "a def": FUNCTIONS,
    "a try": (ast.Try,),
    "a handler": (ast.ExceptHandler,),
    "an import": (ast.Import, ast.ImportFrom),
}
MOST_TESTS = 20


def weigh(suspects: Collection[Suspect], failed: Sequence[Outcome], checks: Collection[str]) -> None:
    """`checks` has the identifiers on the lines at which the tests fail."""
    failures = [test.failure for test in failed[:MOST_TESTS] if test.failure]
    titles = [words_of(test.key.partition("#")[0].rpartition("/")[2]) - {"test", "py"} for test in failed[:MOST_TESTS]]
    said = "\n".join(text for failure in failures for text in (failure.message, *failure.compared))
    said_words = set(IDENTIFIER.findall(said))
    raises_nothing = "DID NOT RAISE" in said or " not raised" in said
    sizes = Counter(suspect.site.function for suspect in suspects)
    for suspect in suspects:
        site = suspect.site
        for kind in (kind for kind, types in KINDS.items() if isinstance(site.node, types)):
            suspect.note(f"is {kind}")
        suspect.note("size", amount=math.log1p(len(site.values)))
        if site.function:
            suspect.note("suspects in its function", amount=math.log(sizes[site.function]))
            own = words_of(site.function.name)
            if named := sum(len(own & title) for title in titles):
                suspect.note(
                    "in the test's name", "the test is named after its function", named / len(own) / len(titles)
                )
            if site.function.name in checks:
                suspect.note("called by the check")
        used = {word for name in site.reads | site.writes for word in words_of(name) if len(word) > 3}
        if shared := sum(bool(used & title) for title in titles):
            suspect.note("shares a word with the test's name", amount=shared / len(titles))
        if any(len(name) > 3 and name != "self" for name in (site.reads | site.writes) & said_words):
            suspect.note("a name is in the message")
        strings = (node.value for node in site.find(ast.Constant) if isinstance(node.value, str))
        if any(len(text) > 2 and text in said for text in strings):
            suspect.note("a string is in the message", "the failure shows its text")
        if raises_nothing and any(isinstance(block[-1], ast.Raise) for block in blocks_of(site.node)):
            suspect.note("guards the missing raise", "it decides whether to raise")
