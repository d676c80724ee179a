"""Looks for an input on which a patch and its rivals differ, by changing the inputs of the failing tests slightly."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from multiprocessing.connection import Connection

from ..code.project import Project
from ..process import forks
from ..protocol import replies, requests
from ..trials.trial_context import TrialContext
from .nearby import ENDING, NearbyTest, Sighting, nearby_tests
from .patches import Patch, installed
from .perturb import Perturbation

MOST_TESTS = 3


def contrasts(context: TrialContext, project: Project, request: requests.Compare) -> list[replies.Contrast]:
    """For each rival, on how many inputs it was compared with the patch, and the first on which they differ."""
    patch, *rivals = (Patch(project, files) for files in request["patches"])
    found: list[replies.Contrast] = [{"inputs": 0} for _ in rivals]
    tests = sorted((test for test in context.brief.tests.values() if test.failure), key=lambda test: test.cost)
    deadline = forks.now() + request["seconds"]

    def work(link: Connection) -> None:
        context.enter_fork()
        undecided = {number: rival for number, rival in enumerate(rivals) if rival.parts and patch.parts}
        for test in nearby_tests(context, project, tests[:MOST_TESTS]):
            with contextlib.suppress(Exception):  # such a patch cannot be swapped in
                for answer in _duel(context, test, patch, undecided):
                    link.send(answer)

    with forks.Child.fork(work) as child, contextlib.suppress(forks.Silent, EOFError):
        while forks.now() < deadline:
            number, difference = child.receive(deadline - forks.now())
            found[number]["inputs"] += 1
            found[number].update(difference)
    return found


def _duel(
    context: TrialContext, test: NearbyTest, patch: Patch, rivals: dict[int, Patch]
) -> Iterator[tuple[int, replies.Contrast]]:
    """Yields a rival's number for each input that it was compared on. Once it differs, it leaves `rivals`."""

    def watch(version: Patch, change: Perturbation) -> list[Sighting]:
        with installed(context, version.parts):
            return test.watch(change)

    for change in test.probe.perturbations():
        ours = watch(patch, change) if rivals else []
        for number, rival in list(rivals.items()):
            theirs = watch(rival, change)
            if ours != theirs and (ours, theirs) == (watch(patch, change), watch(rival, change)):
                del rivals[number]
                where, of_patch, of_rival, new_test = test.difference(change, ours, theirs)
                yield number, {"input": where, "patch": of_patch, "rival": of_rival, "test": new_test}
            elif ours == theirs and any(check != ENDING for check, _ in ours):
                yield number, {}
