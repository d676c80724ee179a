"""Establishes the facts of a tree: what each test does, which are flaky, and which lines are under suspicion."""

import contextlib
from typing import Any, NamedTuple

from pforge.agents import scout
from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.engine.protocol import replies, requests
from pforge.errors import PForgeError
from pforge.messaging import amp
from pforge.order import reproduction
from pforge.proof.document import manifest
from pforge.records.observation import Observation
from pforge.records.runs import Run, Share
from pforge.recovery.declared_dependencies import Files
from pforge.recovery.plugins import pytest_settings, words_of
from pforge.sandbox.client import Engine
from pforge.sandbox.workspace import Workspace
from pforge.snapshots.impact import Index
from pforge.storage.store import save
from pforge.validation import blockers, environment_faults, shares
from pforge.validation.observing import observe, patience
from pforge.validation.patch_check import FOREVER, seconds_until
from pforge.validation.protection import editable

# The shares of the remaining time that a run may take: once a test has failed, and while none has.
ENOUGH, AT_MOST = 0.35, 0.9
BLAMING_SECONDS = 10.0
IDLE_SECONDS = 0.08  # a repair can do without the last lines of a test that reaches no new one for so long


class WatchResult(NamedTuple):
    latest: Index
    ran: int  # how many tests
    alarm: bool


class ObserverAgent(BaseAgent):
    name = "observer"
    capabilities = ("fs.read", "fs.write", "exec.test")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        workspace, request, tree = context.workspace, context.request, context.state.round.tree
        parent, count = _parent_of(context), _shares_of(context)
        parts = self._trace_in_shares(context, count) if count > 1 and not parent else []
        with workspace.engine(tree, *(parent["files"].values() if parent else ())) as engine:
            if searches := request.goal in ("fix", "locate"):
                workspace.warm_spares(tree)
            is_scouted = request.goal == "fix" and not (parent or parts)
            with scout.beside(context, engine) if is_scouted else contextlib.nullcontext():
                run, trace = self._run(engine, context, parent, parts)
            environment_faults.explain_error(run, environment := context.state.findings)
            blockers.check_run(run, request.pytest_args)
            files = editable(workspace.tree(tree), run.test_code, request.settings.protect)
            found = replies.Locate(suspects=[], regression=None, libraries=[], absent=[], new_homes={})
            attempt = None if parent else reproduction.attempt(engine, request, run, context.deadline)
            executed = {}
            if request.goal == "tidy":
                executed = engine.coverage(tree=tree, seconds=FOREVER, trace=trace)
            elif run.having("failed"):
                found = self._locate(engine, trace, context, files)
                if searches:
                    engine.warm(tree)
        for module in found["absent"]:
            declared = environment_faults.absent_package(module, environment)
            raise declared or blockers.missing_module(run, module, engine.confinement.placement.python)
        environment_faults.check_causes(run, found["libraries"], environment)
        observation = Observation(
            **dict(run.model_copy(update={"shares": count})),
            **self._history(found["regression"], context),
            suspects=found["suspects"],
            libraries=found["libraries"],
            new_homes=found["new_homes"],
            editable=files,
            executed=executed,
            attempt=attempt,
            without=list(request.settings.without),
        )
        digest = save(workspace.store, observation)
        return Reply([amp.ObsTick(tree=tree, observation=digest, tests=len(run.tests), gaps=len(run.having("failed")))])

    def look(self, workspace: Workspace, index: Index | None, whole: bool = False) -> WatchResult:
        """Outside any job: run the tests that the changes since `index` can affect, or the `whole` suite."""
        request, tree = workspace.request, workspace.request.tree
        files = manifest(workspace.tree(tree))
        changed = index.changed(files) if index else []
        chosen = None if whole or not index else index.touched(files, workspace.store)
        if index and chosen == []:
            return WatchResult(index.after(files, [], []), 0, alarm=False)
        with self.working(), workspace.engine(tree) as engine:
            run, trace = observe(engine, tree, FOREVER, trusted=True, files=chosen)
            failing = run.having("failed")
            if index and chosen and not run.error:
                latest = index.after(files, chosen, failing)
            else:
                blockers.check_run(run, request.pytest_args)
                maps = engine.index(tree=tree, seconds=FOREVER, trace=trace)
                failing_files = {test.key: test.file for test in failing}
                latest = Index.model_validate({"files": files, "failing": failing_files, **maps})
        is_new = latest.failing.keys() - (index.failing if index else {})
        # An old failure deserves a new search once the code has changed under it.
        may_be_mendable = failing and any(path.endswith(".py") for path in changed)
        return WatchResult(latest, len(run.tests), alarm=bool(is_new or may_be_mendable))

    def _locate(self, engine: Engine, trace: str, context: Context, files: list[str]) -> replies.Locate:
        """Rank the suspects. Look for a regression only in the user's own tree, before any patch is stacked on it."""
        request, round_, environment = context.request, context.state.round, context.state.findings
        bases = [requests.Base(name=base.name, files=base.files) for base in request.bases]
        troubled = (problem.package for problem in environment.problems if not problem.harmless)
        return engine.locate(
            tree=round_.tree,
            seconds=FOREVER,
            trace=trace,
            editable=files,
            older=request.older,
            bases=[] if round_.path else bases,
            blame_seconds=min(seconds_until(context.deadline) * ENOUGH, BLAMING_SECONDS),
            options={"patience": min(patience(request.settings), 2)},
            watched=sorted({*environment.moved, *troubled} - {""}),
        )

    def _history(self, regression: replies.Regression | None, context: Context) -> dict[str, Any]:
        """The observation's fields about git history. Each blamed file's green version joins the older ones."""
        state, older = context.state, dict(context.request.older)
        if state.round.path:
            first = context.observation(state.rounds[0].observation)
            return {"older": first.older, "blamed": first.blamed}
        if not regression:
            return {"older": older}
        green = context.request.bases[regression["base"]].files
        for path in {hunk.path for hunk in regression["hunks"]}:
            if green[path][0] not in dict(older.get(path, [])):
                older[path] = [*older.get(path, []), green[path]]
        return {"older": older, "retraction": regression["retraction"], "blamed": regression["hunks"]}

    def _trace_in_shares(self, context: Context, count: int) -> list[replies.Trace]:
        request, left = context.request, seconds_until(context.deadline)
        options = {**_options(context, request.named_files), "patience": patience(request.settings)}
        whole = Share(tree=context.state.round.tree, seconds=AT_MOST * left, options=options)
        return shares.at_once(context.workspace, whole, count, context.progress)

    def _run(
        self, engine: Engine, context: Context, parent: requests.Parent | None, parts: list[replies.Trace]
    ) -> tuple[Run, str]:
        """Tests keep their usual order, unless the user names some or the suite proves too slow for that."""
        request, state = context.request, context.state

        def within(share: float, first: list[str]) -> tuple[Run, str]:
            left, tree = seconds_until(context.deadline), state.round.tree
            limits, options = (share * left, context.progress), _options(context, first)
            return observe(engine, tree, *limits, trusted=not parent, parent=parent, parts=parts, **options)

        if parts or request.named_files or not request.last_failed_files:
            return within(AT_MOST, request.named_files)
        run, trace = within(ENOUGH, [])
        return (run, trace) if run.complete or run.having("failed") else within(AT_MOST, request.last_failed_files)


def _options(context: Context, first: list[str]) -> requests.Options:
    idle = 0 if context.request.goal == "tidy" else IDLE_SECONDS
    return {"enough": ENOUGH * seconds_until(context.deadline), "first": first, "idle": idle}


def _shares_of(context: Context) -> int:
    workspace, tree = context.workspace, context.workspace.tree(context.request.tree)
    files = Files(lambda path: workspace.read(tree, path) if tree.blob(path) else None)
    try:
        options = words_of(pytest_settings(files).get("addopts"))
    except PForgeError:  # pytest will say what is wrong with its settings
        return 1
    return shares.wanted_by([*options, *context.request.pytest_args], workspace)


def _parent_of(context: Context) -> requests.Parent | None:
    """None in the first round."""
    state = context.state
    if not state.round.path:
        return None
    tree = state.rounds[state.round.ancestors[-1]].tree
    files = context.workspace.tree(tree).differing_blobs(context.workspace.tree(state.round.tree))
    return {"tree": tree, "files": files}
