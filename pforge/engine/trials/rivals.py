"""Looks for an input on which a patch and its rivals differ, by changing the inputs of the failing tests slightly."""

from __future__ import annotations

import ast
import base64
import builtins
import contextlib
import inspect
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from types import CodeType

from ..code.project import Project
from ..code.sites import Site, site_at
from ..code.source import Source, Splice
from ..process import forks
from ..protocol import replies, requests
from ..protocol.outcomes import ADDRESS, Outcome
from ..strategies.edit_context import Change
from ..suite.watchdog import Stalled
from .generation import definition_of
from .perturb import SEE, Perturbation, Probe, is_literal
from .trial_context import Replay, TrialContext

MOST_TESTS, LONGEST_VALUE = 3, 200
Patch = tuple[Site, Change]
Sightings = list[tuple[int, str]]  # a check's number and what it saw; last perhaps ENDING and an exception
ENDING = -1


def contrasts(context: TrialContext, project: Project, request: requests.Compare) -> list[replies.Contrast]:
    """For each rival, on how many inputs it was compared with the patch, and the first on which they differ."""
    patches = [_patch(project, patch) for patch in request["patches"]]
    found: list[replies.Contrast] = [{"inputs": 0} for _ in patches[1:]]
    tests = sorted((test for test in context.brief.tests.values() if test.failure), key=lambda test: test.cost)
    deadline = forks.now() + request["seconds"]

    def work(link: Connection) -> None:
        context.enter_fork()
        undecided = dict(enumerate(patches[1:]))
        for test in tests[:MOST_TESTS]:
            with contextlib.suppress(Exception):  # such a test, or such a patch, cannot be run this way
                for number, difference in _Duel(context, project, test).run(patches[0], undecided):
                    link.send((number, difference))

    with forks.Child.fork(work) as child, contextlib.suppress(forks.Silent, EOFError):
        while forks.now() < deadline:
            number, difference = child.receive(deadline - forks.now())
            found[number]["inputs"] += 1
            found[number].update(difference)
    return found


def _patch(project: Project, edit: requests.Patch) -> Patch:
    before = project.source(edit["path"])
    assert before
    after = Source(before.path, Splice(edit["start"], edit["end"], base64.b64decode(edit["data"])).apply(before.data))
    start = _common_prefix(before.text, after.text)
    shared = _common_prefix(before.text[start:][::-1], after.text[start:][::-1])
    change = Change(start, len(before.text) - shared, after.text[start : len(after.text) - shared], 0.0, "")
    return site_at(before, *edit["site"]), change


def _common_prefix(old: str, new: str) -> int:
    return next((index for index, pair in enumerate(zip(old, new)) if pair[0] != pair[1]), min(len(old), len(new)))


class _Duel:
    def __init__(self, context: TrialContext, project: Project, test: Outcome) -> None:
        item = context.runner.items[test.key]
        self._function = inspect.unwrap(item.function)
        first = self._function.__code__.co_firstlineno
        definition = next(node for node in definition_of(test, project)[1] if node.lineno >= first)
        assert test.failure
        assert isinstance(definition, ast.FunctionDef)
        self._context, self._replay = context, Replay(test, context.runner.modes(test.key)[0])
        line = next((line for path, line in test.failure.frames if path == test.file), definition.lineno)
        self._probe = Probe(definition, item.callspec.params if hasattr(item, "callspec") else {}, line)
        self._can_be_kept = self._probe.is_whole and self._function is item.function

    def run(self, patch: Patch, rivals: dict[int, Patch]) -> Iterator[tuple[int, replies.Contrast]]:
        """Yields a rival's number for each input that it was compared on. Once it differs, it leaves `rivals`."""
        original = self._function.__code__
        for change in self._probe.perturbations():
            if not rivals:
                break
            code = compile(self._probe.watching(change), "<probe>", "exec", dont_inherit=True)
            self._function.__code__ = next(constant for constant in code.co_consts if isinstance(constant, CodeType))
            ours = self._watch(patch)
            for number, rival in list(rivals.items()):
                theirs = self._watch(rival)
                if ours != theirs and (ours, theirs) == (self._watch(patch), self._watch(rival)):
                    del rivals[number]
                    yield number, self._difference(change, ours, theirs)
                elif ours == theirs and any(check != ENDING for check, _ in ours):
                    yield number, {}
        self._function.__code__ = original

    def _watch(self, patch: Patch) -> Sightings:
        seen: Sightings = []
        setattr(builtins, SEE, lambda check, value: seen.append((check, ADDRESS.sub("", repr(value)))))
        patcher = self._context.patcher(patch[0])
        try:
            patcher.install(patch[1])
            error = self._context.run(self._replay, 0.05 + 5 * self._replay.test.seconds)
        finally:
            patcher.remove()
        ending = "never ends" if isinstance(error, Stalled) else f"raises {type(error).__name__}"
        return [*seen, (ENDING, ending)] if error else seen

    def _difference(self, change: Perturbation, ours: Sightings, theirs: Sightings) -> replies.Contrast:
        over: Sequence[tuple[int, str]] = [(ENDING, "raises nothing")]
        of_patch, of_rival = next(pair for pair in zip([*ours, *over], [*theirs, *over]) if pair[0] != pair[1])
        check, name = max(of_patch[0], of_rival[0]), self._function.__name__
        subject = self._probe.subject(change, check) if check != ENDING else ""
        changed = f"{name} with {change.new} for {change.old}"
        once = [number for number, _ in ours].count(check) == 1 and of_patch[0] != ENDING
        can_assert = once and self._can_be_kept and is_literal(of_patch[1])
        test = self._probe.asserting(change, check, of_patch[1]) if can_assert else ""
        return {
            "input": subject if change.new in subject else f"{subject} in {changed}" if subject else changed,
            "patch": _said(of_patch),
            "rival": _said(of_rival),
            "test": test if len(test) < 10 * LONGEST_VALUE else "",
        }


def _said(sighting: tuple[int, str]) -> str:
    return sighting[1] if sighting[0] == ENDING else f"gives {sighting[1][:LONGEST_VALUE]}"
