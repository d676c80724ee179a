"""Reads what a change's author hands in. Unreadable criteria, transcripts and test results only lead to a note."""

import contextlib
import graphlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from pforge.errors import PForgeError
from pforge.limits import LARGEST_EVIDENCE, TooLarge, read_file
from pforge.records.reviews import Claims, Step, Submission, Turn

Read = TypeVar("Read")
LAST_TURNS, LONGEST_TURN = 10, 2000
BULLET = re.compile(r"^\s*([-*+]|\d+[.)])\s+(\[[ xX]\]\s*)?")


class ReviewInputs(NamedTuple):
    base: str | None = None
    criteria: Sequence[str] = ()
    criteria_file: Path | None = None
    transcript: Path | None = None
    test_results: Path | None = None
    plan: Path | None = None
    step: str | None = None


def submission_of(inputs: ReviewInputs, base: str, base_name: str) -> Submission:
    notes: list[str] = []

    def optional(file: Path | None, what: str, read: Callable[[str], Read]) -> Read | None:
        try:
            return read(text_in(file)) if file else None
        except (OSError, ValueError, RecursionError) as error:
            why = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            notes.append(f"The review lacks the {what}, since {file} cannot be read: {why}.")
        except TooLarge as error:
            notes.append(f"The review lacks the {what}: {error.cause}")
        return None

    if bool(inputs.plan) != bool(inputs.step):
        raise PForgeError("A plan and the step under review go together.", "Give both, or neither.")
    steps = _steps(inputs.plan, inputs.step) if inputs.plan else []
    return Submission(
        base=base,
        base_name=base_name,
        criteria=[*inputs.criteria, *(optional(inputs.criteria_file, "criteria", _criteria) or [])],
        transcript=optional(inputs.transcript, "transcript", turns_in) or [],
        claims=optional(inputs.test_results, "test results", _claims),
        plan=inputs.plan.name if inputs.plan else "",
        steps=steps,
        step=inputs.step or "",
        notes=notes,
    )


def turns_in(data: str, last: int = LAST_TURNS) -> list[Turn]:
    """From a JSON list of messages, or JSON lines as coding agents keep them."""
    try:
        whole = json.loads(data)
        items = whole.get("messages", [whole]) if isinstance(whole, dict) else whole
    except ValueError:
        items = []
        for line in data.split("\n"):
            with contextlib.suppress(ValueError):  # its last line may be half written
                items.append(json.loads(line))
    entries = items if isinstance(items, list) else []
    messages = (entry.get("message", entry) for entry in entries if isinstance(entry, dict))
    said = ((message.get("role"), _text(message.get("content"))) for message in messages if isinstance(message, dict))
    turns = [(role, text) for role, text in said if isinstance(role, str) and text]
    if not turns:
        raise ValueError("it has no message with a `role` and a `content`")
    return [Turn(role=role[:20], text=text[:LONGEST_TURN]) for role, text in turns[-last:]]


def text_in(file: Path) -> str:
    data = read_file(file, LARGEST_EVIDENCE)
    return data.decode(json.detect_encoding(data))


def _text(content: Any) -> str:
    parts = [item.get("text") for item in content if isinstance(item, dict)] if isinstance(content, list) else [content]
    return "\n".join(part for part in parts if isinstance(part, str)).strip().encode(errors="replace").decode()


def _criteria(data: str) -> list[str]:
    lines = data.splitlines()
    return [BULLET.sub("", line).strip() for line in lines if line.strip() and not line.startswith("#")]


def _claims(data: str) -> Claims:
    """Counts, at the top or under `summary` as pytest-json-report has them."""
    whole = json.loads(data)
    counts = whole.get("summary", whole) if isinstance(whole, dict) else None
    if not isinstance(counts, dict) or not {"passed", "failed"} & counts.keys():
        raise ValueError("it has no count of `passed` or `failed`")
    sizes = {name: len(value) if isinstance(value, list) else value for name, value in counts.items()}
    return Claims.model_validate(sizes)


def _steps(plan: Path, current: str | None) -> list[Step]:
    remedy = 'A plan is JSON such as {"steps": [{"id": "b", "depends_on": ["a"], "artifacts": ["shop/b.py"]}, …]}.'
    try:
        whole = json.loads(text_in(plan))
        steps = [Step.model_validate(step) for step in (whole["steps"] if isinstance(whole, dict) else whole)]
        graphlib.TopologicalSorter({step.id: step.depends_on for step in steps}).prepare()
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        raise PForgeError(f"A step in {plan} has a bad `{field}`: {problem['msg']}.", remedy) from None
    except graphlib.CycleError as error:
        raise PForgeError(f"The steps of {plan} depend on each other: {' → '.join(error.args[1])}.") from None
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise PForgeError(f"{plan} cannot be read as a plan: {getattr(error, 'strerror', error)}.", remedy) from None
    known = [step.id for step in steps]
    for name in [current, *(name for step in steps for name in step.depends_on)]:
        if (count := known.count(str(name))) != 1:
            raise PForgeError(f"{plan} has {count} steps {name!r}.", f"Its steps are: {', '.join(known)}.")
    return steps
