"""Runs a suite on several engines at once, if the project's use of xdist says that its tests can be split.

On a fleet, the shares that this worker has no core for are offered to the others.
"""

import functools
import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

from pforge.engine.protocol import requests
from pforge.records.runs import Run, Share
from pforge.sandbox.pool import MOST_BY_DEFAULT, engines_for, takes_turns
from pforge.sandbox.process import Progress
from pforge.sandbox.workspace import Workspace
from pforge.storage.store import digest_of

WORKERS = re.compile(r"(?<!\S)(?:-n ?|--numprocesses[ =])(\d+|auto|logical)(?!\S)")
UNSPLIT = re.compile(r"--dist[ =](each|no)\b|no:xdist")


def wanted_by(options: Sequence[str], workspace: Workspace) -> int:
    """Into how many shares a run is split, given pytest's options. As in pytest, the last `-n` counts."""
    line = " ".join(options)
    workers = "1" if UNSPLIT.search(line) else ["1", *WORKERS.findall(line)][-1]
    own, helpers = _engines(workspace), workspace.helpers
    count = int(workers) if workers.isdigit() else max(own, MOST_BY_DEFAULT)
    # There are no more shares than can run at once, since each collects all the tests.
    may_ask = count > own and not takes_turns(workspace.request.settings)
    return max(min(count, own + (helpers.idle() if helpers and may_ask else 0)), 1)


def at_once(workspace: Workspace, whole: Share, count: int, progress: Progress | None) -> list[Any]:
    """The engines' replies for so many shares of a run. The first share's progress stands for all."""
    own, helpers = _engines(workspace), workspace.helpers
    parts = [whole.part(number, count) for number in range(count)]

    def scaled(done: int, total: int) -> None:
        if progress:
            progress(min(done * count, total), total)

    tickets = {}
    if helpers and count > own:
        conditions = conditions_of(workspace, whole.tree)
        tickets = {number: helpers.offer(workspace.job, parts[number], conditions) for number in range(own, count)}

    def reply_for(number: int) -> Any:
        work = functools.partial(run, workspace, parts[number], None if number else scaled)
        return json.loads(helpers.collect(tickets[number], work) if helpers and number in tickets else work())

    with ThreadPoolExecutor(min(own, count)) as pool:
        return list(pool.map(reply_for, range(count)))


def run(workspace: Workspace, share: Share, progress: Progress | None = None) -> str:
    """The engine's reply, as JSON."""
    options = cast(requests.Options, share.options)
    with workspace.engine(share.tree) as engine:
        if share.variables is None:
            return json.dumps(engine.trace(progress, tree=share.tree, seconds=share.seconds, options=options))
        made = engine.run(progress, tree=share.tree, seconds=share.seconds, options=options, variables=share.variables)
        return made.model_dump_json()


def conditions_of(workspace: Workspace, tree: str) -> str:
    """A digest that is equal on two workers whose shares may count as one run."""
    with workspace.engine(tree) as engine:
        placement = engine.confinement.placement
        lacks_files = placement.rebuilt and bool(workspace.request.kept_back)
        return digest_of(json.dumps([engine.versions, placement.sandbox, lacks_files], sort_keys=True).encode())


def joined(runs: Sequence[Run]) -> Run:
    tests = runs[0].by_key()
    for other in runs[1:]:
        tests.update((test.key, test) for test in other.tests if test.status != "unrun")
    facts = {
        "tests": list(tests.values()),
        "complete": all(one.complete for one in runs),
        "error": max(one.error for one in runs),
        "seconds": max(one.seconds for one in runs),
        "foreign": {name: file for one in runs for name, file in one.foreign.items()},
    }
    return runs[0].model_copy(update=facts)


def _engines(workspace: Workspace) -> int:
    return min(engines_for(workspace.request.settings), workspace.pool.size)
