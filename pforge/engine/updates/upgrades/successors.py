"""Chooses the successor of a name from the evidence. This runs in a fork that has the installed version."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...code.standard_library import SUCCESSORS
from . import advice
from .earlier import Earlier, code_of, names_of
from .lookup import definitions, look_up, signature_of

Shape = tuple[int, Sequence[str]]  # of a call: how many positional arguments it has, and its keywords
FROM_THE_TABLE = "Python's own notes name the successor"


class Successor(NamedTuple):
    module: str
    path: str  # within the module, such as `Resampling.LANCZOS`
    evidence: str
    doubt: str = ""
    is_too_new: bool = False  # the oldest version that the project allows lacks it

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.path}"

    @property
    def shown(self) -> str:
        return self.dotted.removeprefix("builtins.")


def at(dotted: str, evidence: str, doubt: str = "") -> Successor | None:
    """None unless the name exists, is not deprecated in its turn, and is no module."""
    found = look_up(dotted)
    if not found.is_current or found.module == dotted or found.value is None:
        return None
    return Successor(found.module, dotted[len(found.module) + 1 :], evidence, doubt)


def candidates(
    dotted: str, complaint: str, earlier: Earlier | None, release: str, calls: Sequence[Shape]
) -> list[Successor]:
    """The best first. `earlier` is what the name was in `release`. One that would refuse a call is left out."""
    found = filter(None, _by_evidence(dotted, complaint, earlier, release))
    fitting = [one for one in found if all(accepts(look_up(one.dotted).value, shape) for shape in calls)]
    return sorted(fitting, key=lambda one: bool(earlier) and one.module == "builtins")  # its own name says more


def _by_evidence(dotted: str, complaint: str, earlier: Earlier | None, release: str) -> Iterator[Successor | None]:
    if dotted in SUCCESSORS:
        yield at(SUCCESSORS[dotted], FROM_THE_TABLE)
    elif earlier is None:
        for name, is_plain in advice.successors_in(complaint, dotted):
            doubt = "" if is_plain else f"`{dotted}` may need more than a new name: {' '.join(complaint.split())[:300]}"
            yield at(name, "the error names the successor", doubt)
    else:
        yield from (at(name, f"{release} has the successor as another name for it") for name in earlier.same)
        library, last = dotted.partition(".")[0], dotted.rpartition(".")[2]
        homes = (look_up(name).value for name in definitions(library, last)) if earlier.code else ()
        moved = [name for value in homes for name in names_of(value, "")]
        for name in [*(one.name for one in earlier.advised), *moved, *_neighbours(dotted, earlier)]:
            if earlier.code and code_of(look_up(name).value) == earlier.code:
                yield at(name, f"the successor has the code that it had in {release}")
        for name, _ in earlier.advised:
            doubt = f"`{name}` is advised for `{dotted}`, but it is other code, and may differ where no test looks."
            yield at(name, "the library names the successor", doubt)


def _neighbours(dotted: str, earlier: Earlier) -> list[str]:
    """The functions beside a name, one of which it may have been renamed to."""
    owner = dotted.rpartition(".")[0]
    members = getattr(look_up(owner).value, "__dict__", {}) if earlier.code else {}
    return [f"{owner}.{name}" for name, one in members.items() if inspect.isfunction(one) and not name.startswith("_")]


def accepts(callee: object, shape: Shape) -> bool:
    """True if that is not known."""
    try:
        if signature := signature_of(callee):
            signature.bind_partial(*[None] * shape[0], **dict.fromkeys(shape[1]))
    except TypeError:
        return False
    return True


def shape_of(call: ast.Call) -> Shape:
    positional = sum(not isinstance(part, ast.Starred) for part in call.args)
    return positional, tuple(keyword.arg for keyword in call.keywords if keyword.arg)
