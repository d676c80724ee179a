"""Runs tests under other hash seeds and time zones, and holds a patch to all of them."""

import os
from collections.abc import Callable

from pforge.engine.protocol import requests
from pforge.engine.protocol.outcomes import FIRST_VARIABLE
from pforge.records.conditions import Conditions
from pforge.records.request import Request
from pforge.records.runs import Run
from pforge.records.verdicts import Conformity, Violation
from pforge.validation.flaws import Asker, OutOfTime
from pforge.validation.observing import longest

# These need no database of zones. They have both ends of the day, summer time on both hemispheres, and half an hour.
ZONES = ("UTC0", "EST5EDT", "JST-9", "HST10", "NZST-12NZDT,M9.5.0,M4.1.0/3", "IST-5:30", "CET-1CEST", "LINT-14")
OTHER_CONDITIONS = "the tests under other conditions"
Variables = dict[str, str]


def variants(first_zone: str = "") -> list[Variables]:
    zones = dict.fromkeys(filter(None, [first_zone, *ZONES]))
    return [{"PYTHONHASHSEED": str(seed), "TZ": zone} for seed, zone in enumerate(zones, 1)]


def spelled(variables: Variables) -> str:
    return " ".join(f"{name}={value}" for name, value in variables.items())


def runner(ask: Asker, tree: str, patience: float, files: list[str]) -> Callable[[Variables, list[str] | None], Run]:
    """A function that runs some tests of the files, or the whole suite, in a new interpreter. It raises OutOfTime."""

    def run(variables: Variables, keys: list[str] | None) -> Run:
        options: requests.Options = {"patience": patience, "keys": keys, "files": files if keys else None}
        found = ask.engine.run(tree=tree, seconds=ask.seconds(), options=options, variables=variables)
        if not found.complete:
            raise OutOfTime
        return found

    return run


def check(ask: Asker, tree: str, request: Request, found: Conformity) -> None:
    """Add to `found` whether the patched tree passes under other conditions than the job's."""
    assert request.conditions
    try:
        against = _witnesses(runner(ask, tree, longest(request.settings), request.conditions.files), request.conditions)
    except OutOfTime:
        found.unfinished.append(OTHER_CONDITIONS)
    else:
        found.checked.append(OTHER_CONDITIONS)
        found.violations.extend(Violation(constraint="tests", witness=witness) for witness in against)


def _witnesses(run: Callable[[Variables, list[str] | None], Run], conditions: Conditions) -> list[str]:
    """Why a patch merely suits the conditions under which it was found. Without them, the suite was green."""
    usual = {
        name: os.environ.get(name, default) for name, default in (("PYTHONHASHSEED", "0"), ("TZ", ":/etc/localtime"))
    }
    if failing := run({**usual, FIRST_VARIABLE: "[]"}, None).having("failed"):
        return [f"{failing[0].id} now fails under the usual conditions"]
    # A partial patch is not blamed for the tests that it leaves as they were.
    mended = [test.key for test in run(conditions.variables, conditions.tests).having("passed")]
    for variant in variants() if mended and conditions.variables else ():
        varied = {name: variant[name] for name in conditions.variables}
        if failing := run(usual | varied, mended).having("failed"):
            return [f"{failing[0].id} fails with {spelled(varied)}"]
    return []
