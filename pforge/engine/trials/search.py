"""Searches one shard of actions in a warm session: generates candidates, screens them and narrows them down."""

from __future__ import annotations

import contextlib
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..code.project import Project
from ..code.sites import site_at
from ..process import forks
from ..protocol import requests
from ..strategies.edit_context import Change
from .funnel import Funnel
from .generation import CPU_SECONDS, changes_for, prime
from .ranking import Ranking
from .records import COLD, Action, Brief, Candidate, SearchReport
from .routing import TRACING_COST, find_routes
from .trial_context import Replay, TrialContext

Plans = dict[int, tuple[str, list[Change]]]  # for each action, its route and its changes


def actions_of(request: requests.Search, project: Project, brief: Brief) -> list[Action]:
    actions = []
    for asked in request["actions"]:
        source = project.source(asked["path"])
        assert source
        window, tests = slice(asked["skip"], asked["skip"] + asked["take"]), int(asked["tests"], 16)
        site, probe = site_at(source, asked["line"], asked["column"]), brief.tests[asked["probe"]]
        action = Action(site, asked["depth"], probe, tests, asked["chance"], asked["cold"], window, asked["imported"])
        actions.append(action)
    return actions


def sort_out(report: SearchReport, actions: Sequence[Action], plans: Plans) -> list[Candidate]:
    """Note the plans in the report, and return the candidates that a warm session can judge."""
    warm = []
    for index, (route, changes) in plans.items():
        report.routes[index], report.sizes[index] = route, len(changes)
        chosen = [Candidate(index, change) for change in changes[actions[index].window]]
        if actions[index].cold:
            report.cold += [candidate for candidate in chosen if not candidate.change.lead]
        elif route != COLD:  # otherwise the planner decides whether the site is worth the price
            warm += chosen
    return warm


def search(context: TrialContext, project: Project, request: requests.Search) -> SearchReport:
    return WarmSearch(context, project, request).run()


class WarmSearch:
    def __init__(self, context: TrialContext, project: Project, request: requests.Search) -> None:
        self._context, self._project, self._replays, self._request = context, project, context.replays, request
        self._actions = actions_of(request, project, context.brief)
        self._deadline = forks.now() + request["seconds"]
        self._report = SearchReport()
        self._funnel = Funnel(context, self._actions, self._report, self._deadline)

    def run(self) -> SearchReport:
        for action in self._actions:
            prime(action, self._project)
        by_probe: dict[str, list[int]] = defaultdict(list)
        for index, action in enumerate(self._actions):
            by_probe[action.probe.key].append(index)
        passed = [candidate for key, indices in by_probe.items() for candidate in self._probe(key, indices)]
        self._report.passed = passed
        ranking = Ranking(self._actions, self._project, self._request["refuted"], self._report, self._context.brief)
        self._funnel.narrow(ranking.order(passed), ranking, self._request["partial"])
        return self._report

    def _probe(self, key: str, indices: list[int]) -> list[Candidate]:
        candidates = sort_out(self._report, self._actions, self.plan(key, indices))
        replay = self._replays[key]
        if not (replay and candidates):
            return []
        passed = self._screen(replay, candidates)
        followers = [Candidate(action, follower) for action, change in passed for follower in change.followers]
        passed = [Candidate(action, change._replace(followers=())) for action, change in passed]
        self._report.leads += [candidate for candidate in passed if candidate.change.lead]
        return [candidate for candidate in passed if not candidate.change.lead] + self._screen(replay, followers)

    def _screen(self, replay: Replay, candidates: list[Candidate]) -> list[Candidate]:
        passed, failed = self._funnel.screen(replay, candidates)
        self._report.judged += len(passed) + len(failed)
        return passed

    def plan(self, key: str, indices: list[int]) -> Plans:
        """Find a replay for one probe, and with it the routes and changes of its actions."""
        test = self._context.brief.tests[key]
        replays = [self._replays[key]] if key in self._replays else self._context.possible_replays(test)
        for replay in filter(None, replays):
            if plans := self._plan_with(replay, indices):
                self._replays[key] = replay
                return plans
        self._replays[key] = None
        return {}

    def _plan_with(self, replay: Replay, indices: list[int]) -> Plans:
        context, sites = self._context, list(dict.fromkeys(self._actions[index].site for index in indices))

        def work(link: Any) -> None:
            context.enter_fork()
            found = find_routes(context, replay, sites)
            link.send(found is not None)
            if found:
                for index in indices:
                    route, live = found[self._actions[index].site]
                    link.send((route, changes_for(self._actions[index], live, self._project, context.brief)))

        plans: Plans = {}
        slowdown = 1 if threading.active_count() > 1 else TRACING_COST
        patience = slowdown * context.wall_seconds(replay, context.first_budget(replay))
        with forks.Child.fork(work) as child, contextlib.suppress(forks.Silent, EOFError):
            if child.receive(min(patience, self._deadline - forks.now())):
                for index in indices:
                    plans[index] = child.receive(min(3 * CPU_SECONDS, self._deadline - forks.now()))
        return plans
