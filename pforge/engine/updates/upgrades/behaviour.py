"""The oracle of an upgrade: the patched code on the new version must return what the old code did on the old."""

from __future__ import annotations

import ast
import builtins
import contextlib
import json
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from json import dumps
from os import write
from typing import Any, NamedTuple

from ...checkout import Checkout
from ...code.sites import sites_of
from ...code.source import Source
from ...process import forks
from ...protocol.outcomes import ADDRESS
from ...strategies.edit_context import joined
from ...suite.records import Plan, Run
from ...suite.runs import run_suite
from . import lookup

MOST_KEYS, MOST_EACH, MOST_ITEMS, SHOWN = 3000, 10, 50, 80
HOOK = "_pforge_note"
HOOK_CALL = f"getattr(__import__('builtins'), {HOOK!r}, lambda _, value: value)"  # a child process has no hook
SPARE_SECONDS = 2.0  # for the run to end its own processes, before its fork is ended
Results = dict[tuple[str, str], list[str]]  # by test and function. An empty text stands for a value that is not data


class Recording(NamedTuple):
    run: Run
    results: Results


def instrumented(source: Source) -> bytes:
    """The file, with each returned value handed to the hook first. No line moves, and no frame is added."""
    pieces = []
    for site in sites_of(source).values():
        if isinstance(site.node, ast.Return) and site.node.value:
            start, end = source.span(site.node.value)
            pieces += [(start, start, f" {HOOK_CALL}({site.name!r}, ("), (end, end, "))")]
    return source.splice(*joined(source.text, pieces)).apply(source.data) if pieces else source.data


def record(checkout: Checkout, plan: Plan, sources: Collection[Source], folder: str) -> Recording | None:
    """Runs tests with these files and one version of the library, and notes what the files' functions return."""
    counts: Counter[tuple[str, str]] = Counter()

    def note(function: str, value: object) -> object:
        key = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0], function
        counts[key] += 1
        if counts[key] <= MOST_EACH and len(counts) <= MOST_KEYS:
            with contextlib.suppress(Exception):  # a test may have closed the file, or mocked these functions
                write(log.fileno(), f"{dumps([*key, _as_data(value)])}\n".encode())
        return value

    def work() -> Run:
        setattr(builtins, HOOK, note)  # the run forks from here
        return run_suite(checkout, plan)

    with tempfile.TemporaryFile("a+b") as log, contextlib.ExitStack() as held:
        for source in sources:
            held.enter_context(checkout.holding(source.path, instrumented(source)))
        run = lookup.ask(folder, work, forks.now() + plan.seconds + SPARE_SECONDS)
        log.seek(0)
        results: Results = defaultdict(list)
        for line in log:
            with contextlib.suppress(ValueError):  # the run was ended in the middle of a line
                test, function, text = json.loads(line)
                results[test, function].append(text)
    return Recording(run, results) if run else None


def _as_data(value: object) -> str:
    try:
        return ADDRESS.sub("", repr(_plain(value, 0))).replace(tempfile.gettempdir(), "")[:2000]
    except Exception:  # it is no data, or too large
        return ""


def _plain(value: Any, depth: int) -> object:
    """Subclasses count as their base, since a library may change those, and floats are rounded."""
    kind = type(value)
    if value is None or kind is bool:
        return value
    if issubclass(kind, float):
        return round(float(f"{float.__float__(value):.9g}"), 12) + 0.0
    for base, convert in ((int, int.__int__), (str, str.__str__), (bytes, bytes)):
        if issubclass(kind, base):
            return convert(value)
    if hasattr(kind, "tolist") and hasattr(kind, "size") and value.size <= MOST_ITEMS and depth < 4:
        return _plain(value.tolist(), depth + 1)
    if not issubclass(kind, (list, tuple, set, frozenset, dict)) or len(value) > MOST_ITEMS or depth >= 4:
        raise TypeError(kind)
    items = [_plain(item, depth + 1) for item in (dict.items(value) if issubclass(kind, dict) else value)]
    return items if issubclass(kind, (list, tuple)) else sorted(items, key=repr)


class Pair(NamedTuple):
    test: str
    function: str
    position: int
    old: str
    new: str

    def described(self, release: str) -> str:
        same = next((index for index, sides in enumerate(zip(self.old, self.new)) if sides[0] != sides[1]), 0)
        start = max(same - SHOWN // 2, 0)
        old, new = ("…" * bool(start) + text[start : start + SHOWN] for text in (self.old, self.new))
        where = f"In {self.test}" if self.test else "At import"
        return f"{where}, {self.function}() returned `{old}` with {release}, and returns `{new}` with the patch."


def pairs(old: Results, new: Results) -> Iterator[Pair]:
    """The calls that returned data on both sides."""
    for key, texts in old.items():
        both = enumerate(zip(texts, new.get(key, [])))
        yield from (Pair(*key, position, *sides) for position, sides in both if all(sides))
