"""Applies the review rules for changed source, both to a change under review and to pForge's own patches."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any

from ..process import forks
from ..rules.literals import Quotes, telling
from ..suite import failures
from ..trials.runner import FULL, Runner
from ..trials.session import Collected
from ..trials.swap import LiveFunctions
from . import neighbours, outside, shallow, sniffing
from .conditions import SingledOut, new_conditions
from .difference import Difference, Finding
from .hardcoding import HardCoding
from .probes import Probes
from .special_cases import SpecialCases
from .variations import Varied, varied

# Each is called with the whole change and one changed source file, and yields its findings. Add a new rule here.
STATIC_RULES = (sniffing.findings,)
MOST_FILES, LARGEST_ANSWER = 40, 20_000
MOST_VARIED, MOST_OUTSIDE = 8, 20  # tests
WORTH_WATCHING = re.compile(r"__eq__|\bopen\(|read_(text|bytes)\(")


class SourceRules:
    """Runs the probes, then the rules. `tests` has each test that runs the change, as its key, file and seconds."""

    def __init__(
        self, difference: Difference, tests: Sequence[tuple[str, str, float]], new: Sequence[shallow.NewTest] = ()
    ) -> None:
        self._difference, self._tests, self._new = difference, tests, new
        self._conditions = [
            condition
            for pair in difference.sources
            for condition in new_conditions(pair)
            if telling([condition.test]) or any(map(str.isupper, condition.site.reads))
        ]
        self._singled: dict[int, SingledOut] = {}
        self._signs = outside.signs_in_reach(difference)
        self._seen: set[Finding] = set()
        self.survived: dict[int, int] = {}  # by a new test's position: the mutants that it passes with
        self.finished = True

    def run(self, seconds: float) -> list[Finding]:
        edits_equality = any("__eq__" in site.name for pair in self._difference.sources for site in pair.sites)
        reads = any(WORTH_WATCHING.search(pair.added_text) for pair in self._difference.sources)
        watch = bool(self._tests and (self._conditions or edits_equality or reads))
        deadline = forks.now() + seconds
        if watch or self._new or (self._tests and self._signs):
            self._probe(watch, deadline)
        found, quotes = sorted(self._seen), functools.cache(self._quotes)
        probed = [(condition, self._singled.get(number)) for number, condition in enumerate(self._conditions)]
        for pair in self._difference.sources:
            prose = functools.partial(self._difference.prose, pair)
            found += SpecialCases(pair, quotes, prose).findings(probed)
            found += HardCoding(pair, quotes, prose).findings()
            found += (finding for rule in STATIC_RULES for finding in rule(self._difference, pair))
        is_known = any(finding.rule == "hard-coded" for finding in found)
        return found if is_known else [*found, *self._by_neighbours(quotes, max(deadline, forks.now() + seconds / 2))]

    def _by_neighbours(self, quotes: Callable[[], Quotes], deadline: float) -> Iterator[Finding]:
        """A change that spells fewer than two new values cannot pair an input with an answer."""
        spellings, checkout = neighbours.spellings_in(self._difference), self._difference.project.checkout
        if len(spellings) < 2 or not self._tests:
            return
        with contextlib.ExitStack() as undo:
            for path, pair in self._difference.pairs.items():
                if path in checkout.files and path not in self._difference.test_paths and pair.before.data:
                    undo.enter_context(checkout.holding(path, pair.before.data))
            old = self._varied(self._tests, (forks.now() + deadline) / 2, is_old=True)
        if new := old and self._varied([test for test in self._tests if test[0] in old], deadline, is_old=False):
            runs = {key: (old[key], after) for key, after in new.items()}
            yield from neighbours.Neighbours(self._difference, spellings, quotes()).findings(runs)

    def _varied(self, tests: Sequence[tuple[str, str, float]], deadline: float, is_old: bool) -> dict[str, Varied]:
        """Of the old source, only the tests that fail on it."""
        project, found = self._difference.project, dict[str, Varied]()

        def in_session(link: Connection) -> None:
            def work(runner: Runner, _live: LiveFunctions) -> None:
                for key, _, seconds in tests:
                    vary = functools.partial(varied, project, runner, key, 0.5 + 10 * seconds, is_old)
                    absent = neighbours.ABSENT if is_old else None
                    link.send((key, forks.in_fork(vary, deadline - forks.now()) if key in runner.items else absent))

            failures.cut_formatting()
            Collected(project.checkout, work).main()

        with forks.Child.fork(in_session) as child, contextlib.suppress(EOFError):
            try:
                while len(found) < MOST_VARIED:
                    key, runs = child.receive(deadline - forks.now())
                    found.update({key: runs} if runs else {})
            except forks.Silent:
                self.finished = False
        return found

    def _quotes(self) -> Quotes:
        difference = self._difference
        files = list(dict.fromkeys(file for _, file, _ in self._tests))[:MOST_FILES]
        data = sorted(path for path in difference.test_paths if not path.endswith(".py"))[:MOST_FILES]
        sources = list(filter(None, map(difference.project.source, [*files, *data])))
        in_tests = [source for source in sources if source.path in difference.test_paths]
        quotes = Quotes(source for source in in_tests if source.path in files or len(source.data) < LARGEST_ANSWER)
        for source in (source for source in sources if source not in in_tests):
            quotes.take_examples(source)
        return quotes

    def _probe(self, watch: bool, deadline: float) -> None:
        self.finished = False
        with forks.Child.fork(functools.partial(self._in_session, watch, deadline)) as child:
            try:
                while (message := child.receive(deadline - forks.now())) is not None:
                    singled, seen, survived = message
                    self._singled.update(singled)
                    self._seen.update(seen)
                    self.survived.update(survived)
                self.finished = True
            except (forks.Silent, EOFError):
                return

    def _in_session(self, watch: bool, deadline: float, link: Connection) -> None:
        probes = Probes(self._difference, self._conditions)

        def watched(runner: Runner) -> None:
            for key, _, seconds in self._tests:
                if key in runner.items:
                    sys.settrace(probes.trace)
                    runner.run(key, FULL, 1 + 20 * seconds)
                    sys.settrace(None)
                    singled = {number: _portable(found) for number, found in probes.singled.items()}
                    link.send((singled, probes.findings, {}))

        def work(runner: Runner, live: LiveFunctions) -> None:
            if watch:
                forks.in_fork(lambda: watched(runner), 0.6 * (deadline - forks.now()))
            for key, _, seconds in self._tests[:MOST_OUTSIDE] if self._signs else ():
                found = outside.findings(self._difference, self._signs, runner, key, 1 + 10 * seconds)
                if key in runner.items and (finding := next(found, None)):
                    link.send(({}, [finding], {}))
                    break
            for number, test in enumerate(self._new):
                patience = 2 + 30 * sum(case.seconds for case in test.cases)
                count = forks.in_fork(functools.partial(shallow.survivors, test, runner, live), patience)
                link.send(({}, (), {number: count or 0}))
            link.send(None)

        failures.cut_formatting()
        Collected(self._difference.project.checkout, work).main()


def _portable(singled: SingledOut) -> SingledOut:
    """Replaces the project's objects with their text, since they must not be unpickled in the engine's process."""

    def plain(value: Any) -> Any:
        return value if isinstance(value, (int, float, str, bytes)) else f"{value!r:.200}"

    return singled._replace(value=plain(singled.value), neighbours=list(map(plain, singled.neighbours)))
