"""One shard's search inside a warm session."""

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
from .routing import TRACING_COST, survey
from .trial_context import Replay, TrialContext

Plans = dict[int, tuple[str, list[Change]]]  # for each action, its route and its changes


def actions_of(request: requests.Search, project: Project, brief: Brief) -> list[Action]:
    actions = []
    for one in request["actions"]:
        source = project.source(one["path"])
        assert source
        window = slice(one["skip"], one["skip"] + one["take"])
        site, probe = site_at(source, one["line"], one["column"]), brief.tests[one["probe"]]
        tests = int(one["tests"], 16)
        actions.append(Action(site, one["depth"], probe, tests, one["chance"], one["cold"], window, one["imported"]))
    return actions


def sort_out(findings: SearchReport, actions: Sequence[Action], plans: Plans) -> list[Candidate]:
    """Note the plans in the findings, and return the candidates that a warm session can judge."""
    warm = []
    for index, (route, changes) in plans.items():
        findings.routes[index], findings.sizes[index] = route, len(changes)
        chosen = [Candidate(index, change) for change in changes[actions[index].window]]
        if actions[index].cold:
            findings.cold += [candidate for candidate in chosen if not candidate.change.lead]
        elif route != COLD:  # otherwise the planner decides whether the site is worth the price
            warm += chosen
    return warm


def search(context: TrialContext, project: Project, request: requests.Search) -> SearchReport:
    return WarmSearch(context, project, request).run()


class WarmSearch:
    def __init__(self, bench: TrialContext, project: Project, request: requests.Search) -> None:
        self._bench, self._project, self._recipes, self._request = bench, project, bench.replays, request
        self._actions = actions_of(request, project, bench.brief)
        self._deadline = forks.now() + request["seconds"]
        self._findings = SearchReport()
        self._funnel = Funnel(bench, self._actions, bench.replays, self._findings, self._deadline)

    def run(self) -> SearchReport:
        for action in self._actions:
            prime(action, self._project)
        by_probe: dict[str, list[int]] = defaultdict(list)
        for index, action in enumerate(self._actions):
            by_probe[action.probe.key].append(index)
        passed = [candidate for key, indices in by_probe.items() for candidate in self._probe(key, indices)]
        ranking = Ranking(self._actions, self._project, self._request["refuted"], self._findings, self._bench.brief)
        self._funnel.narrow(ranking.order(passed), ranking, self._request["partial"])
        return self._findings

    def _probe(self, key: str, indices: list[int]) -> list[Candidate]:
        candidates = sort_out(self._findings, self._actions, self.plan(key, indices))
        recipe = self._recipes[key]
        if not (recipe and candidates):
            return []
        passed = self._screen(recipe, candidates)
        leads = [candidate for candidate in passed if candidate.change.lead]
        self._findings.leads += [lead._replace(change=lead.change._replace(followers=())) for lead in leads]
        followers = [Candidate(one.action, change) for one in passed for change in one.change.followers]
        own = [one._replace(change=one.change._replace(followers=())) for one in passed if not one.change.lead]
        return own + self._screen(recipe, followers)

    def _screen(self, recipe: Replay, candidates: list[Candidate]) -> list[Candidate]:
        passed, failed = self._funnel.screen(recipe, candidates)
        self._findings.judged += len(passed) + len(failed)
        return passed

    def plan(self, key: str, indices: list[int]) -> Plans:
        """Find a recipe for one probe, and with it the routes and changes of its actions."""
        known = key in self._recipes
        for recipe in filter(
            None, [self._recipes[key]] if known else self._bench.recipes(self._bench.brief.tests[key])
        ):
            if plans := self._survey(recipe, indices):
                self._recipes[key] = recipe
                return plans
        self._recipes[key] = None
        return {}

    def _survey(self, recipe: Replay, indices: list[int]) -> Plans:
        bench, sites = self._bench, list(dict.fromkeys(self._actions[index].site for index in indices))

        def work(link: Any) -> None:
            bench.enter_fork()
            found = survey(bench, recipe, sites)
            link.send(found is not None)
            for index in indices if found else []:
                route, live = (found or {})[self._actions[index].site]
                link.send((route, changes_for(self._actions[index], live, self._project, bench.brief)))

        plans: Plans = {}
        patience = bench.wall_seconds(recipe, bench.first_budget(recipe)) * (
            1 if threading.active_count() > 1 else TRACING_COST
        )
        with forks.Child.fork(work) as child, contextlib.suppress(forks.Silent, EOFError):
            if child.receive(min(patience, self._deadline - forks.now())):
                for index in indices:
                    plans[index] = child.receive(min(3 * CPU_SECONDS, self._deadline - forks.now()))
        return plans
