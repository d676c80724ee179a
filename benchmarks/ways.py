"""The half of the engine benchmark that runs in the project's interpreter, inside the sandbox.

Each candidate is judged on the failing test that a search would try it on first. Generating candidates and collecting
tests are outside every clock; compiling, forking and timeouts are inside.
"""

import glob
import json
import os
import random
import resource
import runpy
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

load = runpy.run_path(os.path.join(sys.argv[1], "boot.py"))["load"]
task = json.loads(sys.argv[2])
load("process.reaper").fork_server()
_, output = load("start").take_standard_streams()
checkout = load("start").enter_sandbox()
forks, session, search, screen = map(load, ("process.forks", "trials.session", "trials.search", "trials.screen"))
verdict_names = load("trials.verdicts")
trial_context, records = load("trials.trial_context"), load("trials.records")

project = load("code.project").Project(checkout)
brief = session.brief_of(task["observation"])
actions = search.actions_of(task, project, brief)
MOST_SURVIVORS = 20  # to check by a fork; a tenth as many go to a fresh pytest

Candidate = tuple[int, Any]  # an action's position, and a change
Verdicts = dict[int, bool]


def in_session(work: Callable[[Any], Any], stock: bool) -> Any:
    def collect(link: Any) -> None:
        if not stock:
            load("suite.failures").cut_formatting()
        plugin = session.Collected(
            checkout, lambda runner, live: link.send(work(trial_context.TrialContext(runner, live, brief, {})))
        )
        plugin.main("auto" if stock else "no")

    for cached in glob.glob("**/*-pytest-*.pyc", recursive=True):  # each way rewrites assertions in its own manner
        os.unlink(cached)
    with forks.Child.fork(collect) as child:
        return child.receive(3600)


def by_pforge(context: Any) -> tuple[list[Candidate], Verdicts, float, int, dict[str, str], bool]:
    warm, by_probe = search.WarmSearch(context, project, task), defaultdict(list)
    for index, action in enumerate(actions):
        by_probe[action.probe.key].append(index)
    candidates, verdicts, seconds, runs, cached = [], {}, 0.0, 0, False
    for key, indices in by_probe.items():
        plans = warm.plan(key, indices)
        cached |= any(way == records.FORK for way, _ in plans.values())
        for route in (records.SWAP, records.FORK):
            batch = [(index, change) for index, (way, found) in plans.items() if way == route for change in found]
            batch = [(index, change._replace(followers=())) for index, change in batch if not change.lead]
            changes = [(actions[index].site, change) for index, change in batch]
            started = time.perf_counter()
            screening = screen.Screen(context, context.replays[key], changes, route == records.FORK)
            found = screening.verdicts(forks.now() + 600)
            seconds, runs = seconds + time.perf_counter() - started, runs + screening.runs
            for position, verdict in sorted(found.items()):
                if verdict != verdict_names.UNSWAPPABLE:
                    verdicts[len(candidates)] = verdict == verdict_names.PASSED
                    candidates.append(batch[position])
    return candidates, verdicts, seconds, runs, {key: context.runner.items[key].nodeid for key in by_probe}, cached


def by_fork(context: Any, candidate: Candidate) -> bool:
    """mutmut's method, at its best: the tests are collected already, and pytest reports each as it always does."""
    action, change = actions[candidate[0]], candidate[1]

    def judge() -> bool:
        context.enter_fork()
        try:
            context.patcher(action.site).install(change)
        except Exception:
            return False
        return context.runner.run(action.probe.key, "full", budget) is None

    budget = 0.25 + (0 if action.probe.hangs else 10 * action.probe.seconds)
    return bool(forks.in_fork(judge, 1 + 3 * budget))


def by_fresh_pytest(candidate: Candidate, test: str) -> bool:
    action, change = actions[candidate[0]], candidate[1]
    source, limit = action.site.source, 3 + 5 * brief.collect_seconds
    variables = dict(os.environ)
    if load("config").current().level == "bubblewrap":  # the mount does all that pForge's start-up hook would do
        del variables["PYTHONPATH"]
    with checkout.holding(source.path, source.splice(*change[:3]).apply(source.data)):
        command = [sys.executable, "-m", "pytest", "-q", "-x", test]
        limited = {"timeout": limit, "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))}
        try:
            return subprocess.run(command, env=variables, capture_output=True, **limited).returncode == 0
        except subprocess.TimeoutExpired:
            return False


def sampled(judge: Callable[[int], bool], drawn: list[int], survivors: list[int]) -> tuple[Verdicts, float]:
    """The rate comes from the random draw alone. Survivors are rare, so they are checked besides."""
    judge(drawn[0])
    started = time.perf_counter()
    found = {position: judge(position) for position in drawn}
    rate = len(drawn) / (time.perf_counter() - started)
    return {**found, **{position: judge(position) for position in survivors if position not in found}}, rate


def main() -> None:
    candidates, verdicts, seconds, runs, ids, cached = in_session(by_pforge, stock=False)
    chance = random.Random(0)
    drawn = chance.sample(range(len(candidates)), min(task["sample"], len(candidates)))
    survivors = [position for position, passed in verdicts.items() if passed]
    checked = chance.sample(survivors, len(survivors))[: max(MOST_SURVIVORS, task["sample"] // 5)]

    def by_forks(context: Any) -> tuple[Verdicts, float]:
        # Formatting a first failure imports and caches much, and no fork should have to pay for that.
        # Where the project has caches of its own, such a run would spoil the verdicts.
        for key in ids if not cached else []:
            context.runner.run(key, "full", 10)
        return sampled(lambda position: by_fork(context, candidates[position]), drawn, checked)

    forked, fork_rate = in_session(by_forks, stock=True)

    def fresh_at(position: int) -> bool:
        return by_fresh_pytest(candidates[position], ids[actions[candidates[position][0]].probe.key])

    fresh, fresh_rate = sampled(fresh_at, drawn[: min(len(drawn) // 10, 10)], checked[: MOST_SURVIVORS // 10])
    differing = [
        f"line {actions[candidates[at][0]].site.line}, {candidates[at][1].reason}: {name} has passed={passed}"
        for name, found in (("the fork", forked), ("fresh pytest", fresh))
        for at, passed in found.items()
        if passed != verdicts[at]
    ]
    rates = {"pforge": len(candidates) / seconds, "fork": fork_rate, "fresh": fresh_rate}
    counts = {
        "candidates": len(candidates),
        "runs": runs,
        "survivors": len(survivors),
        "compared": len(forked) + len(fresh),
    }
    print(json.dumps({**rates, **counts, "differing": differing}), file=output, flush=True)
    os._exit(0)


main()
