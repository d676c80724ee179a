"""What the checks of a project's specification have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pforge.settings import CheckName


class Flaw(NamedTuple):
    identity: str  # the same before and after a change that only moves it
    path: str
    line: int
    text: str


class OutOfTime(Exception):
    pass


class Unusable(Exception):
    """The check cannot say anything of a tree, and this is why."""


class Check(NamedTuple):
    constraint: CheckName
    name: str
    flaws: Callable[[str], list[Flaw]]  # of a tree
    steady: bool = False  # it runs none of the project's code, so one run tells


Ask = Callable[..., Any]  # an operation, a tree and arguments -> an engine's answer. Raises OutOfTime
