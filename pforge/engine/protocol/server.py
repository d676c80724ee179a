"""Answers the host's requests, one JSON line each. It runs none of the project's code itself."""

from __future__ import annotations

import json
import tempfile
import traceback
from typing import Any, TextIO

from .. import config
from ..checkout import Checkout
from ..code import depth
from ..code.project import Project
from ..confine import temporary
from ..localize import libraries, regression
from ..localize.locate import Locator
from ..process import forks
from ..review.gate import review
from ..spec import commands, examples, routes
from ..suite import withheld
from ..suite.observe import observe
from ..suite.records import Plan, Run
from ..suite.runs import run_suite
from ..tidy import operations
from ..trials import model_context
from ..trials.cold import ColdSearch
from ..trials.records import SearchReport
from ..trials.search import actions_of
from ..trials.session import WarmSession, brief_of
from . import answers

PROGRESS_SECONDS = 0.1
OPERATIONS = (
    "observe", "locate", "index", "warm", "search", "compare", "run", "review", "audit", "dossier", "unused",
    "examples", "routes", "command", "executed", "habits", "formatted", "objections",
)  # fmt: skip
Request = dict[str, Any]


class Server:
    def __init__(self, checkout: Checkout, output: TextIO) -> None:
        self._checkout, self._output = checkout, output
        self._project = Project(checkout)
        self._session: WarmSession | None = None
        self._observed = Run()
        self._reported_at = 0.0

    def serve(self, requests: TextIO) -> None:
        depth.raise_recursion_limit()
        operations = {name: getattr(self, f"_{name}") for name in OPERATIONS}
        for line in requests:
            request = json.loads(line)
            try:
                self._check_out(request["tree"])
                answer = operations[request["operation"]](request)
                if request["operation"] != "warm":  # nobody waits for that
                    self._say(answer=answer)
            except Exception:
                self._say(error=traceback.format_exc())

    def _check_out(self, tree: str) -> None:
        if self._session and self._session.is_collecting:
            if tree == self._checkout.tree:
                return
            self._session.close()
            self._session = None
        if tree != self._checkout.tree:
            self._project = Project(self._checkout)
        self._checkout.switch(tree)

    def _observe(self, request: Request) -> object:
        plan, deadline = _plan(request), forks.now() + request["seconds"]
        self._observed, dependent = observe(self._checkout, plan, request["longest"], self._report)
        plan.seconds = deadline - forks.now()
        withheld.blame(self._checkout, self._observed, plan, request["withheld"], bool(dependent))
        return answers.of_run(self._observed, dependent)

    def _locate(self, request: Request) -> object:
        """Rank the sites for the run that was observed last."""
        editable, plan = set(request["editable"]), _plan({**request, "seconds": request["blaming"]})
        blamed = regression.find(self._project, self._observed, request["bases"], editable, plan)
        locator = Locator(self._project, self._observed, editable, request["older"])
        ranked = locator.rank(blamed)
        return {
            "regression": blamed and answers.of_regression(blamed),
            "suspects": [answers.of_suspect(suspect, locator.probes(suspect), self._observed) for suspect in ranked],
            "libraries": libraries.behind(self._observed, self._project, request.get("watched", ())),
            "absent": answers.absent_modules(self._observed, self._project),
            "new_homes": answers.new_homes(self._observed, self._project),
        }

    def _index(self, _: Request) -> object:
        return answers.of_index(self._observed, self._project)

    def _warm(self, _: Request) -> None:
        if self._session and self._session.tree != self._checkout.tree:
            self._session.close()
            self._session = None
        self._session = self._session or WarmSession(self._project)

    def _search(self, request: Request) -> object:
        deadline, brief = forks.now() + request["seconds"], brief_of(request["observation"])
        actions = actions_of(request, self._project, brief)
        findings = None
        if not all(action.probe.is_collection for action in actions):
            self._warm(request)
            findings = self._session and self._session.ask(request)
        findings = findings or SearchReport()
        ColdSearch(self._project, brief, actions, findings, deadline).run(request)
        return answers.of_findings(findings, actions, self._project, brief)

    def _compare(self, request: Request) -> object:
        self._warm(request)
        return (self._session and self._session.ask(request)) or []

    def _run(self, request: Request) -> object:
        """Run tests in a new interpreter, as the user would."""
        variables = {**request["variables"], "TMPDIR": tempfile.mkdtemp(prefix="")}  # no candidate has been there
        temporary.fill(config.current(), variables["TMPDIR"])
        return answers.of_run(run_suite(self._checkout, _plan(request), variables, self._report), set())

    def _review(self, request: Request) -> object:
        brief = brief_of(request["observation"])
        return review(self._project, brief, request["originals"], _plan(request), request["signatures"])

    def _audit(self, request: Request) -> object:
        """Review the tree that was observed last."""
        from ..review.audit import Audit  # a repair has no use for it, and starts sooner without

        return Audit(self._project, self._observed, request, _plan(request)).answer()

    def _examples(self, request: Request) -> object:
        return examples.failing(request["path"], request["seconds"])

    def _routes(self, request: Request) -> object:
        return routes.served(self._project, request["app"], request["sources"], request["seconds"])

    def _command(self, request: Request) -> object:
        return commands.run(request["command"], request["seconds"])

    def _executed(self, _: Request) -> object:
        return answers.of_coverage(self._observed)

    def _habits(self, request: Request) -> object:
        return operations.habits(self._project, request)

    def _formatted(self, request: Request) -> object:
        return operations.formatted(self._project, request)

    def _objections(self, request: Request) -> object:
        return operations.objections(self._project, request)

    def _unused(self, request: Request) -> object:
        from ..tidy import unused

        return unused.answer(self._project, request)

    def _dossier(self, request: Request) -> object:
        self._warm(request)
        values = (self._session and self._session.ask(request)) or [{}] * len(request["actions"])
        return model_context.compile_for(self._project, brief_of(request["observation"]), request["actions"], values)

    def _report(self, done: int, total: int) -> None:
        if forks.now() - self._reported_at > PROGRESS_SECONDS:
            self._reported_at = forks.now()
            self._say(progress=[done, total])

    def _say(self, **message: object) -> None:
        print(json.dumps(message), file=self._output, flush=True)


def _plan(request: Request) -> Plan:
    return Plan(seconds=request["seconds"], **request["plan"])
