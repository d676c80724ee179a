"""Runs a failing test under a tracer, to get each site's live values and its fastest faithful route.

Every site's function is first swapped for a copy of itself. If the test reaches a site only in such copies, a
candidate put there will be seen. If a second run in the same process reaches it just as often, no cache is in the way.
"""

from __future__ import annotations

import contextlib
import dis
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from types import CodeType, FrameType
from typing import Any

from ..code.live import Live
from ..code.sites import Site
from ..config import project_path
from .rebind import Rebinding, loaded_modules
from .records import COLD, FORK, SWAP
from .swap import FunctionSwap
from .trial_context import Replay, TrialContext

KEPT_ARRIVALS, WATCHED_ARRIVALS = 6, 300
TRACING_COST = 5


class Arrivals:
    def __init__(self) -> None:
        self.count = 0
        self.in_old_code = False
        self.variables: list[dict[str, Any]] = []

    def note(self, frame: FrameType, swapped: bool) -> None:
        self.count += 1
        self.in_old_code |= not swapped
        if self.count <= WATCHED_ARRIVALS:
            nested = frame.f_code.co_name.startswith("<") and self.variables
            found = {name: _as_it_is_now(value) for name, value in frame.f_locals.items()}
            self.variables.append({**self.variables[-1], **found} if nested else found)
            if len(self.variables) > KEPT_ARRIVALS:  # the first two and the latest
                del self.variables[2]

    @property
    def seen(self) -> bool:
        return self.count > 0 and not self.in_old_code


def find_routes(context: TrialContext, replay: Replay, sites: Sequence[Site]) -> dict[Site, tuple[str, Live]] | None:
    """None if the test does not fail as observed under this replay. Call it in a fork."""
    budget = context.first_budget(replay)
    first, error = _traced(context, replay, sites, budget)
    if not context.as_observed(replay.test, error):
        return None
    context.look_again()
    second, error = _traced(context, replay, sites, budget) if not replay.before else ({}, None)
    repeatable, failure = context.as_observed(replay.test, error), replay.test.failure
    uncountable = replay.test.hangs or (failure and failure.random)
    found, modules = {}, loaded_modules()
    for site in sites:
        if site.runs_at_import:
            route = SWAP if repeatable and _noticed(context, replay, site, budget) else COLD
        elif repeatable and second[site].seen and (uncountable or second[site].count == first[site].count):
            route = SWAP
        else:
            route = FORK if first[site].seen else COLD
        module = modules.get(site.source.path)
        found[site] = route, Live(vars(module) if module else None, first[site].variables[::-1])
    return found


def _noticed(context: TrialContext, replay: Replay, site: Site, budget: float) -> bool:
    """Whether the test notices when the site's constant is rebound."""
    try:
        patcher = context.patcher(site)
    except Exception:
        return False
    assert isinstance(patcher, Rebinding)
    try:
        patcher.bind_useless_value()
        return not context.as_observed(replay.test, context.run(replay, budget))
    except Exception:  # deriving another constant from the useless value failed
        return True
    finally:
        patcher.remove()


def _traced(
    context: TrialContext, replay: Replay, sites: Sequence[Site], budget: float
) -> tuple[dict[Site, Arrivals], BaseException | None]:
    arrivals = {site: Arrivals() for site in sites}
    swaps: dict[object, FunctionSwap] = {}
    watched: dict[str | None, dict[int, list[Arrivals]]] = defaultdict(lambda: defaultdict(list))
    # One copy serves all the sites of a function; a `def` goes first, since its copy has new defaults too.
    for site in sorted((site for site in sites if site.function), key=lambda site: site.node is not site.functions[0]):
        with contextlib.suppress(Exception):
            if site.functions[0] not in swaps:
                patcher = context.patcher(site)
                assert isinstance(patcher, FunctionSwap)
                swaps[site.functions[0]] = patcher
                patcher.install_unchanged()
            for line in site.lines:
                watched[site.source.path][line].append(arrivals[site])
    tracer = _tracer(watched, {id(code) for swap in swaps.values() for code in swap.codes.values()})
    threading.settrace(tracer)
    sys.settrace(tracer)
    try:
        return arrivals, context.run(replay, budget * (1 if budget < 0.25 else TRACING_COST))
    finally:
        sys.settrace(None)
        for swap in swaps.values():
            swap.remove()


def _tracer(watched: dict[str | None, dict[int, list[Arrivals]]], swapped: set[int]) -> Callable[..., Any]:
    tracers: dict[int, tuple[CodeType, Any]] = {}  # the code is kept so that its id stays its own

    def tracer_for(code: CodeType) -> Any:
        lines = watched.get(project_path(code.co_filename))
        if not lines or lines.keys().isdisjoint(line for _, line in dis.findlinestarts(code)):
            return None

        def on_line(frame: FrameType, event: str, _argument: Any) -> Any:
            if event == "line":
                for arrivals in lines.get(frame.f_lineno, ()):
                    arrivals.note(frame, id(code) in swapped)
            return on_line

        return on_line

    def on_call(frame: FrameType, _event: str, _argument: Any) -> Any:
        if id(frame.f_code) not in tracers:
            tracers[id(frame.f_code)] = frame.f_code, tracer_for(frame.f_code)
        return tracers[id(frame.f_code)][1]

    return on_call


def _as_it_is_now(value: Any) -> Any:
    return value.copy() if type(value) in (list, dict, set) and len(value) < 200 else value
