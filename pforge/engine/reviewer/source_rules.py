"""Applies the review rules for changed source, both to a change under review and to pForge's own patches."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from ..process import forks
from ..rules.literals import Quotes, telling
from ..suite import failures
from ..trials.runner import FULL, Runner
from ..trials.session import Collected
from ..trials.swap import LiveFunctions
from . import shallow, sniffing
from .conditions import SingledOut, new_conditions
from .difference import Difference, Finding
from .hardcoding import HardCoding
from .lookup_tables import Usage, new_lookups
from .probes import Probes
from .special_cases import SpecialCases

# Each is called with the whole change and one changed source file, and yields its findings. Add a new rule here.
STATIC_RULES = (sniffing.findings,)
MOST_FILES, LARGEST_ANSWER = 40, 20_000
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
        self._lookups = [lookup for pair in difference.sources for lookup in new_lookups(pair)]
        self._usages: dict[int, Usage] = {}
        self._seen: set[Finding] = set()
        self.survived: dict[int, int] = {}  # by a new test's position: the mutants that it passes with
        self.finished = True

    def run(self, seconds: float) -> list[Finding]:
        edits_equality = any("__eq__" in site.name for pair in self._difference.sources for site in pair.sites)
        reads = any(WORTH_WATCHING.search(pair.added_text) for pair in self._difference.sources)
        watch = bool(self._tests and (self._conditions or self._lookups or edits_equality or reads))
        if watch or self._new:
            self._probe(watch, forks.now() + seconds)
        found, quotes = sorted(self._seen), functools.cache(self._quotes)
        probed = [(condition, self._singled.get(number)) for number, condition in enumerate(self._conditions)]
        used = [(self._lookups[number], usage) for number, usage in self._usages.items()]
        for pair in self._difference.sources:
            prose = functools.partial(self._difference.prose, pair)
            found += SpecialCases(pair, quotes, prose).findings(probed, used)
            found += HardCoding(pair, quotes, prose).findings()
            found += (finding for rule in STATIC_RULES for finding in rule(self._difference, pair))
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
                    singled, usages, seen, survived = message
                    self._usages.update(usages)
                    self._singled.update(singled)
                    self._seen.update(seen)
                    self.survived.update(survived)
                self.finished = True
            except (forks.Silent, EOFError):
                return

    def _in_session(self, watch: bool, deadline: float, link: Connection) -> None:
        probes = Probes(self._difference, self._conditions, self._lookups)

        def watched(runner: Runner) -> None:
            for key, _, seconds in self._tests:
                if key in runner.items:
                    sys.settrace(probes.trace)
                    runner.run(key, FULL, 1 + 20 * seconds)
                    sys.settrace(None)
                    singled = {number: _portable(found) for number, found in probes.singled.items()}
                    link.send((singled, probes.usages, probes.findings, {}))

        def work(runner: Runner, live: LiveFunctions) -> None:
            if watch:
                forks.in_fork(lambda: watched(runner), 0.6 * (deadline - forks.now()))
            for number, test in enumerate(self._new):
                patience = 2 + 30 * sum(case.seconds for case in test.cases)
                count = forks.in_fork(functools.partial(shallow.survivors, test, runner, live), patience)
                link.send(({}, {}, (), {number: count or 0}))
            link.send(None)

        failures.cut_formatting()
        Collected(self._difference.project.checkout, work).main()


def _portable(singled: SingledOut) -> SingledOut:
    """Replaces the project's objects with their text, since they must not be unpickled in the engine's process."""

    def plain(value: Any) -> Any:
        return value if isinstance(value, (int, float, str, bytes)) else f"{value!r:.200}"

    return singled._replace(value=plain(singled.value), neighbours=list(map(plain, singled.neighbours)))
