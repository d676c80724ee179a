"""What the checks of a project's specification have in common."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from pforge.engine.protocol import replies
from pforge.sandbox.client import Engine
from pforge.settings import CheckName

LONGEST_CHECK = 900.0  # seconds
Answer = TypeVar("Answer")


class Flaw(NamedTuple):
    identity: str  # the same before and after a change that only moves it
    path: str
    line: int
    text: str


class OutOfTime(Exception):
    pass


class Unusable(Exception):
    """The check cannot be run on a tree. The message says why."""


class Check(NamedTuple):
    constraint: CheckName
    name: str
    flaws: Callable[[str], list[Flaw]]  # finds the flaws of the tree with that digest
    steady: bool = False  # it runs none of the project's code, so a flaw needs no second run


class Asker(NamedTuple):
    """Runs the checks' operations in an engine. Each method raises OutOfTime if the deadline passes first."""

    engine: Engine
    deadline: float | None

    def command(self, tree: str, command: list[str]) -> replies.Command:
        return _in_time(self.engine.command(tree=tree, seconds=self.seconds(), command=command))

    def examples(self, tree: str, path: str) -> list[replies.FailedExample]:
        return _in_time(self.engine.examples(tree=tree, seconds=self.seconds(), path=path))

    def routes(self, tree: str, app: str | None, sources: list[str]) -> replies.Routes:
        return _in_time(self.engine.routes(tree=tree, seconds=self.seconds(), app=app, sources=sources))

    def seconds(self) -> float:
        seconds = LONGEST_CHECK if self.deadline is None else min(self.deadline - time.time(), LONGEST_CHECK)
        return _in_time(seconds if seconds > 0 else None)


def _in_time(answer: Answer | None) -> Answer:
    if answer is None:
        raise OutOfTime
    return answer
