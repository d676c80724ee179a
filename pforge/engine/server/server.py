"""Answers the host's requests, with a method for each operation. This process runs none of the project's code."""

from __future__ import annotations

import dataclasses
import json
import tempfile
import traceback
from typing import Any, TextIO

from .. import config
from ..checkout import Checkout
from ..code import depth
from ..code.project import Project
from ..confine import temporary
from ..localize import libraries, own_faults, regression
from ..localize.locate import Locator
from ..process import forks
from ..protocol import replies, requests
from ..reviewer.patch_review import review
from ..scrutiny import examination, rivals
from ..spec import commands, examples, routes
from ..suite import carry_over, shares, withheld
from ..suite.observe import observe, traced_run
from ..suite.records import Plan, Run
from ..suite.runs import run_suite
from ..tidy import operations as tidying
from ..trials import inspection, model_context, search
from ..trials.cold import ColdSearch
from ..trials.records import SearchReport
from ..trials.session import WarmSession, brief_of
from . import answers

PROGRESS_SECONDS = 0.1
WHOLE = "whole"  # in the name of a trace of every test; only such a trace can be built on


class Server:
    """Each public method is an operation. A request names everything that its reply depends on."""

    def __init__(self, checkout: Checkout, output: TextIO) -> None:
        self._checkout, self._output = checkout, output
        self._project = Project(checkout)
        self._session: WarmSession | None = None
        self._traces: dict[str, Run] = {}  # only the latest is kept
        self._reported_at = 0.0

    def observe(self, request: requests.Observe) -> replies.Observe:
        """Run the suite with coverage, and confirm each failure."""
        plan, deadline = Plan(request["seconds"], **request["options"]), forks.now() + request["seconds"]
        earlier, moves = self._trace_of(request["parent"])
        narrow = carry_over.narrowed(plan, earlier) if earlier else plan
        traced = shares.joined(request["parts"]) if request["parts"] else None
        run = observe(self._checkout, narrow, request["longest"], self._report, traced)
        if any(test.fails_after for test in run.failed()):
            from ..order import polluters

            polluters.explain(self._checkout, run, dataclasses.replace(narrow, seconds=deadline - forks.now()))
        run = carry_over.merged(earlier, run, moves) if earlier else run
        own_faults.mark(run, self._project)
        plan.seconds = deadline - forks.now()
        withheld.blame(self._checkout, run, plan, request["withheld"])
        scope = WHOLE if requests.is_whole(request["options"]) else "part"
        trace = f"{request['tree']}/{scope}/{self._checkout.suites_run}"
        self._traces = {trace: run}
        return {"run": answers.of_run(run), "trace": trace}

    def trace(self, request: requests.Trace) -> replies.Trace:
        """Run one share of the suite with coverage, for another engine to `observe`."""
        run = traced_run(self._checkout, Plan(request["seconds"], **request["options"]), self._report)
        return {"run": answers.of_run(run), "trace": shares.packed(run)}

    def run(self, request: requests.Run) -> replies.Run:
        """Run tests in a new interpreter, as the user would."""
        variables = {**request["variables"], "TMPDIR": tempfile.mkdtemp(prefix="")}  # free of what candidates left
        temporary.fill(config.current(), variables["TMPDIR"])
        plan = Plan(request["seconds"], **request["options"])
        return answers.of_run(run_suite(self._checkout, plan, variables, self._report))

    def locate(self, request: requests.Locate) -> replies.Locate:
        """Rank the statements by how likely each is to hold the fault."""
        run, editable = self._traced(request), set(request["editable"])
        plan = Plan(request["blame_seconds"], **request["options"])
        blamed = regression.find(self._project, run, request["bases"], editable, plan)
        locator = Locator(self._project, run, editable, request["older"])
        return {
            "regression": answers.of_regression(blamed, request["bases"]) if blamed else None,
            "suspects": [answers.of_suspect(suspect, locator.probes(suspect), run) for suspect in locator.rank(blamed)],
            "libraries": libraries.behind(run, self._project, request["watched"]),
            "absent": answers.absent_modules(run, self._project),
            "new_homes": answers.new_homes(run, self._project),
        }

    def index(self, request: requests.OfTrace) -> replies.Index:
        """Which files import which, and which test files run each line."""
        return answers.of_index(self._traced(request), self._project)

    def coverage(self, request: requests.OfTrace) -> dict[str, list[int]]:
        return answers.of_coverage(self._traced(request))

    def warm(self, request: requests.Request) -> None:
        """Collect the tests in the background, to save a later operation time. No reply is sent."""
        self._warm_session()

    def search(self, request: requests.Search) -> replies.Search:
        deadline, brief = forks.now() + request["seconds"], brief_of(request["observation"])
        actions = search.actions_of(request, self._project, brief)
        report = None
        if not all(action.probe.is_collection for action in actions):
            report = self._warm_session().ask(search.search, request)
        report = report or SearchReport()
        ColdSearch(self._project, brief, actions, report, deadline).run(request["refuted"])
        return answers.of_search(report, actions, self._project, brief)

    def scrutinize(self, request: requests.Scrutinize) -> list[replies.Scrutiny]:
        """Look for signs that patches which pass the tests are wrong all the same."""
        brief = brief_of(request["observation"])
        can_run = any(test.status == "failed" and not test.is_collection for test in brief.tests.values())
        found = self._warm_session().ask(examination.scrutinize, request) if can_run else None
        return found or examination.without_running(self._project, brief, request)

    def compare(self, request: requests.Compare) -> list[replies.Contrast]:
        """Look for inputs on which a patch and its rivals differ."""
        return self._warm_session().ask(rivals.contrasts, request) or []

    def model_context(self, request: requests.ModelContext) -> replies.ModelContext:
        """The values and the code that a model is shown."""
        unknown: list[dict[str, str]] = [{} for _ in [*request["tests"], *request["suspects"]]]
        values = self._warm_session().ask(inspection.live_values, request) or unknown
        spans, outline = model_context.spans_for(self._project, brief_of(request["observation"]), request)
        return {"values": values, "spans": list(spans), "outline": list(outline)}

    def evaluate(self, request: requests.Evaluate) -> str | None:
        """Run a model's code after a test, and give what it prints."""
        return self._warm_session().ask(inspection.evaluate, request)

    def check_rules(self, request: requests.CheckRules) -> replies.CheckRules:
        """Hold one of pForge's own patches to the rules of honesty."""
        brief, plan = brief_of(request["observation"]), Plan(request["seconds"], **request["options"])
        return review(self._project, brief, request["originals"], plan, request["signatures"])

    def audit(self, request: requests.Audit) -> replies.Audit:
        """Review somebody else's change."""
        from ..reviewer.audit import Audit  # imported late, so that a repair starts sooner

        return Audit(self._project, self._traced(request), request).answer()

    def examples(self, request: requests.Examples) -> list[replies.FailedExample] | None:
        return examples.failing(request["path"], request["seconds"])

    def routes(self, request: requests.Routes) -> replies.Routes | None:
        return routes.served(self._project, request["app"], request["sources"], request["seconds"])

    def command(self, request: requests.Command) -> replies.Command | None:
        return commands.run(request["command"], request["seconds"])

    def habits(self, request: requests.Habits) -> dict[str, replies.Style]:
        return tidying.habits(self._project, request["paths"])

    def format(self, request: requests.Format) -> replies.Format | None:
        return tidying.formatted(self._project, request)

    def check_removals(self, request: requests.CheckRemovals) -> dict[str, str]:
        return tidying.objections(self._project, request["originals"])

    def unused(self, request: requests.Unused) -> replies.Unused | None:
        from ..tidy.unused import finder

        return finder.find_unused(self._project, request)

    def migrate(self, request: requests.Migrate) -> replies.Migrate:
        """Move the source from what an upgrade has taken away to its successors."""
        from ..updates.upgrades.migration import migrate

        return migrate(self._project, brief_of(request["observation"]), request)

    def update_tests(self, request: requests.UpdateTests) -> replies.UpdateTests:
        """Make the failing tests expect what the source does now."""
        from ..updates.updater import update_tests

        return update_tests(self._project, brief_of(request["observation"]), request)

    def clean_up(self, request: requests.CleanUp) -> replies.UpdateTests:
        """Put back what polluting tests leave behind."""
        from ..order.operations import clean_up

        return clean_up(self._project, brief_of(request["observation"]), request)

    def failing_order(self, request: requests.FailingOrder) -> list[str] | None:
        from ..order.operations import failing_order

        return failing_order(self._project, request)

    def check_update(self, request: requests.CheckUpdate) -> dict[str, str]:
        from ..updates.objections import objections

        return objections(self._project, request["originals"], request["sources"])

    def _answer(self, operation: str, request: Any) -> None:
        method = OPERATIONS[operation]
        expected = getattr(requests, method.__annotations__["request"].removeprefix("requests.")).__annotations__
        if wrong := request.keys() ^ expected.keys():
            raise TypeError(f"A request for `{operation}` lacks, or must not have: {', '.join(sorted(wrong))}")
        self._check_out(request["tree"])
        answer = method(self, request)
        if operation != "warm":
            self._send(answer=answer)

    def _check_out(self, tree: str) -> None:
        if self._session and self._session.is_collecting:
            if tree == self._checkout.tree:
                return
            self._session.close()
            self._session = None
        if tree != self._checkout.tree:
            self._project = Project(self._checkout)
        self._checkout.switch(tree)

    def _traced(self, request: requests.OfTrace) -> Run:
        if request["trace"] not in self._traces or not request["trace"].startswith(request["tree"]):
            raise LookupError(f"This engine holds no trace {request['trace']} of that tree")
        return self._traces[request["trace"]]

    def _trace_of(self, parent: requests.Parent | None) -> tuple[Run | None, carry_over.Moves]:
        """The parent's run, if this engine has made it and it can be built on, and where its lines are now."""
        wanted = f"{parent['tree']}/{WHOLE}/" if parent else None
        run = next((run for name, run in self._traces.items() if wanted and name.startswith(wanted)), None)
        if not (parent and run and carry_over.can_carry_over(run)):
            return None, {}
        pairs = (
            (self._project.source(path, blob), self._project.source(path)) for path, blob in parent["files"].items()
        )
        return run, {old.path: carry_over.moves_of(old, new) for old, new in pairs if old and new}

    def _warm_session(self) -> WarmSession:
        if self._session and self._session.tree != self._checkout.tree:
            self._session.close()
            self._session = None
        self._session = self._session or WarmSession(self._project)
        return self._session

    def _report(self, done: int, total: int, failing_files: list[str]) -> None:
        if forks.now() - self._reported_at > PROGRESS_SECONDS:
            self._reported_at = forks.now()
            self._send(progress=[done, total, failing_files])

    def _send(self, **message: object) -> None:
        print(json.dumps(message, default=vars), file=self._output, flush=True)


OPERATIONS = {name: method for name, method in vars(Server).items() if not name.startswith("_")}


def serve(checkout: Checkout, lines: TextIO, output: TextIO) -> None:
    depth.raise_recursion_limit()
    server = Server(checkout, output)
    for line in lines:
        try:
            server._answer(**json.loads(line))
        except Exception:
            server._send(error=traceback.format_exc())
