"""The host's typed client of an engine: a method for each operation of `engine/protocol`."""

import time
from typing import Unpack, cast

from pforge.engine.protocol import replies, requests
from pforge.engine.protocol.suspects import Blamed, Library, Suspect
from pforge.records.runs import Run
from pforge.sandbox.process import EngineProcess, Progress


class Engine(EngineProcess):
    """The engine's `Server` documents each operation. A result of None means that time ran out."""

    warm_for = ""  # the tree whose tests it has collected, or is collecting
    warm_since = 0.0  # when it began to
    has_trace = False  # of the whole suite, so that a later round can build on it

    def note_warm(self, tree: str) -> None:
        """The next operation will collect the tree's tests, if that is not done yet."""
        if self.warm_for != tree:
            self.warm_for, self.warm_since = tree, time.monotonic()

    def warm(self, tree: str) -> None:
        if self.warm_for != tree:
            self.note_warm(tree)
            self._send("warm", {"tree": tree, "seconds": 0})

    def observe(self, progress: Progress | None = None, **request: Unpack[requests.Observe]) -> tuple[Run, str]:
        """The run, and the name of its trace."""
        reply, self.has_trace = self._ask("observe", request, progress), requests.is_whole(request["options"])
        return Run.model_validate(reply["run"]), reply["trace"]

    def trace(self, progress: Progress | None = None, **request: Unpack[requests.Trace]) -> replies.Trace:
        return cast(replies.Trace, self._ask("trace", request, progress))

    def run(self, progress: Progress | None = None, **request: Unpack[requests.Run]) -> Run:
        return Run.model_validate(self._ask("run", request, progress))

    def locate(self, **request: Unpack[requests.Locate]) -> replies.Locate:
        reply = self._ask("locate", request)
        reply["suspects"] = [Suspect(**suspect) for suspect in reply["suspects"]]
        reply["libraries"] = [Library(**library) for library in reply["libraries"]]
        if regression := reply["regression"]:
            regression["hunks"] = [Blamed(**hunk) for hunk in regression["hunks"]]
        return cast(replies.Locate, reply)

    def index(self, **request: Unpack[requests.OfTrace]) -> replies.Index:
        return cast(replies.Index, self._ask("index", request))

    def coverage(self, **request: Unpack[requests.OfTrace]) -> dict[str, list[int]]:
        return cast(dict[str, list[int]], self._ask("coverage", request))

    def search(self, **request: Unpack[requests.Search]) -> replies.Search:
        return cast(replies.Search, self._ask("search", request))

    def scrutinize(self, **request: Unpack[requests.Scrutinize]) -> list[replies.Scrutiny]:
        return cast(list[replies.Scrutiny], self._ask("scrutinize", request))

    def compare(self, **request: Unpack[requests.Compare]) -> list[replies.Contrast]:
        return cast(list[replies.Contrast], self._ask("compare", request))

    def model_context(self, **request: Unpack[requests.ModelContext]) -> replies.ModelContext:
        return cast(replies.ModelContext, self._ask("model_context", request))

    def evaluate(self, **request: Unpack[requests.Evaluate]) -> str | None:
        return cast(str | None, self._ask("evaluate", request))

    def check_rules(self, **request: Unpack[requests.CheckRules]) -> replies.CheckRules:
        return cast(replies.CheckRules, self._ask("check_rules", request))

    def audit(self, **request: Unpack[requests.Audit]) -> replies.Audit:
        return cast(replies.Audit, self._ask("audit", request))

    def examples(self, **request: Unpack[requests.Examples]) -> list[replies.FailedExample] | None:
        return cast(list[replies.FailedExample] | None, self._ask("examples", request))

    def routes(self, **request: Unpack[requests.Routes]) -> replies.Routes | None:
        return cast(replies.Routes | None, self._ask("routes", request))

    def command(self, **request: Unpack[requests.Command]) -> replies.Command | None:
        return cast(replies.Command | None, self._ask("command", request))

    def habits(self, **request: Unpack[requests.Habits]) -> dict[str, replies.Style]:
        return cast(dict[str, replies.Style], self._ask("habits", request))

    def format(self, **request: Unpack[requests.Format]) -> replies.Format | None:
        return cast(replies.Format | None, self._ask("format", request))

    def check_removals(self, **request: Unpack[requests.CheckRemovals]) -> dict[str, str]:
        return cast(dict[str, str], self._ask("check_removals", request))

    def unused(self, **request: Unpack[requests.Unused]) -> replies.Unused | None:
        return cast(replies.Unused | None, self._ask("unused", request))

    def migrate(self, **request: Unpack[requests.Migrate]) -> replies.Migrate:
        return cast(replies.Migrate, self._ask("migrate", request))

    def update_tests(self, **request: Unpack[requests.UpdateTests]) -> replies.UpdateTests:
        return cast(replies.UpdateTests, self._ask("update_tests", request))

    def clean_up(self, **request: Unpack[requests.CleanUp]) -> replies.UpdateTests:
        return cast(replies.UpdateTests, self._ask("clean_up", request))

    def failing_order(self, **request: Unpack[requests.FailingOrder]) -> list[str] | None:
        return cast(list[str] | None, self._ask("failing_order", request))

    def check_update(self, **request: Unpack[requests.CheckUpdate]) -> dict[str, str]:
        return cast(dict[str, str], self._ask("check_update", request))
