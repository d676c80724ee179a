"""Runs a suite on several engines at once, if the project's use of xdist says that its tests can be split."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pforge.engine.protocol import requests
from pforge.records.runs import Run
from pforge.sandbox.pool import engines_for
from pforge.sandbox.process import Progress
from pforge.sandbox.workspace import Workspace

Part = TypeVar("Part")
WORKERS = re.compile(r"(?<!\S)(?:-n ?|--numprocesses[ =])(\d+|auto|logical)(?!\S)")
UNSPLIT = re.compile(r"--dist[ =](each|no)\b|no:xdist")


def wanted_by(options: Sequence[str], workspace: Workspace) -> int:
    """Into how many shares a run is split, given pytest's options. As in pytest, the last `-n` counts."""
    line, most = " ".join(options), min(engines_for(workspace.request.settings), workspace.pool.size)
    workers = "1" if UNSPLIT.search(line) else ["1", *WORKERS.findall(line)][-1]
    return max(min(int(workers), most), 1) if workers.isdigit() else most


def at_once(
    shares: int, progress: Progress | None, work: Callable[[requests.Options, Progress | None], Part]
) -> list[Part]:
    """Call `work` with the options of each share. The first share's progress stands for all."""

    def scaled(done: int, total: int) -> None:
        if progress:
            progress(min(done * shares, total), total)

    def run(share: int) -> Part:
        return work({"share": share, "shares": shares}, None if share else scaled)

    with ThreadPoolExecutor(shares) as pool:
        return list(pool.map(run, range(shares)))


def joined(runs: Sequence[Run]) -> Run:
    tests = runs[0].by_key()
    for run in runs[1:]:
        tests.update((test.key, test) for test in run.tests if test.status != "unrun")
    facts = {
        "tests": list(tests.values()),
        "complete": all(run.complete for run in runs),
        "error": max(run.error for run in runs),
        "seconds": max(run.seconds for run in runs),
        "foreign": {name: file for run in runs for name, file in run.foreign.items()},
    }
    return runs[0].model_copy(update=facts)
