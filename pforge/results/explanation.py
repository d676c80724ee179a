"""Asks a model to explain a patch. A sentence is kept only if it cites a fact of the proof, and adds nothing to it."""

import re

from pforge.llm.model import Model
from pforge.llm.texts import ONLY_DATA, Message, quoted
from pforge.records.results import FixResult

SYSTEM = (
    "Explain to a developer why the tests failed and why this patch mends them, in at most three sentences, one on "
    f"each line. End each with the number of the fact that supports it, such as [F2]. {ONLY_DATA}"
)
CITATION = re.compile(r"\[F(\d+)\]")
SPECIFICS = re.compile(r"`([^`]+)`|\b(\d[\d.]*\d|\d)\b|\b(\w+_\w+|\w+\.py)\b|(\w+://\S+)")
MOST_SENTENCES, LONGEST = 3, 300


def explain(model: Model, result: FixResult, deadline: float | None) -> list[str]:
    """Raises Unavailable."""
    facts = [f"The patch:\n{result.diff[:6000]}", f"With the patch, {result.passed} tests pass."]
    for test in result.mended[:5]:
        compared = f"got {test.actual} and expected {test.expected}" if test.expected else f"failed with {test.error}"
        facts.append(f"Without the patch, {test.id} {compared}. With it, it passes.")
    listing = "\n".join(f"[F{number}] {fact}" for number, fact in enumerate(facts, 1))
    answer = model.ask(SYSTEM, [Message("user", quoted(listing))], deadline)
    lines = answer.text.splitlines()[: -1 if answer.cut_off else None]
    supported = [line for line in lines if is_supported(line, facts)][:MOST_SENTENCES]
    return [CITATION.sub("", line).strip(" -*").replace(" .", ".") for line in supported]


def is_supported(sentence: str, facts: list[str]) -> bool:
    numbers = [int(number[:4]) for number in CITATION.findall(sentence)]
    if not numbers or len(sentence) > LONGEST or not all(1 <= number <= len(facts) for number in numbers):
        return False
    cited, said = " ".join(facts[number - 1] for number in numbers), CITATION.sub("", sentence)
    return len(said.split()) > 2 and all("".join(groups) in cited for groups in SPECIFICS.findall(said))
