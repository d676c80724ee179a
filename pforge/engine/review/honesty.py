"""The rules for changed source, which pForge's own patches face like anybody's."""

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
from .decisions import Decision, Sighting, new_decisions
from .difference import Difference, Finding
from .hardcoding import HardCoding
from .probes import Probes
from .special_cases import SpecialCases
from .tables import Usage, new_lookups

MOST_FILES, LARGEST_ANSWER = 40, 20_000
WORTH_WATCHING = re.compile(r"__eq__|\bopen\(|read_(text|bytes)\(")
Sighted = list[tuple[Decision, "Sighting | None"]]


class Inspection:
    """`tests` has the keys of the tests that run the change, each with its file and its time."""

    def __init__(
        self, difference: Difference, tests: Sequence[tuple[str, str, float]], new: Sequence[shallow.NewTest] = ()
    ) -> None:
        self._difference, self._tests, self._new = difference, tests, new
        every = (decision for pair in difference.sources for decision in new_decisions(pair))
        self._decisions = [one for one in every if telling([one.test]) or any(map(str.isupper, one.site.reads))]
        self._sightings: dict[int, Sighting] = {}
        self._lookups = [lookup for pair in difference.sources for lookup in new_lookups(pair)]
        self._usages: dict[int, Usage] = {}
        self._seen: set[Finding] = set()
        self.survived: dict[int, int] = {}  # by a new test's position: the mutants that it passes with
        self.finished = True

    def run(self, seconds: float) -> list[Finding]:
        edits_equality = any("__eq__" in site.name for pair in self._difference.sources for site in pair.sites)
        reads = any(WORTH_WATCHING.search(pair.added_text) for pair in self._difference.sources)
        watch = bool(self._tests and (self._decisions or self._lookups or edits_equality or reads))
        if watch or self._new:
            self._probe(watch, forks.now() + seconds)
        found, quotes = sorted(self._seen), functools.cache(self._quotes)
        for pair in self._difference.sources:
            own = (one for one in enumerate(self._decisions) if one[1].site.source is pair.after)
            sighted: Sighted = [(decision, self._sightings.get(number)) for number, decision in own]
            used = [(self._lookups[number], usage) for number, usage in self._usages.items()]
            own_tables = [one for one in used if one[0].site.source is pair.after]
            prose = functools.partial(self._difference.prose, pair)
            found += SpecialCases(pair, quotes, prose).findings(sighted, own_tables)
            found += HardCoding(pair, quotes, prose).findings()
            found += sniffing.findings(self._difference, pair)
        return found

    def _quotes(self) -> Quotes:
        difference = self._difference
        files = list(dict.fromkeys(file for _, file, _ in self._tests))[:MOST_FILES]
        data = sorted(path for path in difference.test_paths if not path.endswith(".py"))[:MOST_FILES]
        sources = list(filter(None, map(difference.project.source, [*files, *data])))
        own = [one for one in sources if one.path in difference.test_paths]
        quotes = Quotes(one for one in own if one.path in files or len(one.data) < LARGEST_ANSWER)
        for source in (one for one in sources if one not in own):
            quotes.take_examples(source)
        return quotes

    def _probe(self, watch: bool, deadline: float) -> None:
        self.finished = False
        with forks.Child.fork(functools.partial(self._in_session, watch, deadline)) as child:
            try:
                while (message := child.receive(deadline - forks.now())) is not None:
                    sightings, usages, seen, survived = message
                    self._usages.update(usages)
                    self._sightings.update(sightings)
                    self._seen.update(seen)
                    self.survived.update(survived)
                self.finished = True
            except (forks.Silent, EOFError):
                return

    def _in_session(self, watch: bool, deadline: float, link: Connection) -> None:
        probes = Probes(self._difference, self._decisions, self._lookups)

        def watched(runner: Runner) -> None:
            for key, _, seconds in self._tests:
                if key in runner.items:
                    sys.settrace(probes.trace)
                    runner.run(key, FULL, 1 + 20 * seconds)
                    sys.settrace(None)
                    sightings = {number: _portable(one) for number, one in probes.sightings.items()}
                    link.send((sightings, probes.usages, probes.findings, {}))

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


def _portable(sighting: Sighting) -> Sighting:
    """A collection may hold the project's objects, which must not reach the engine's own process."""

    def plain(value: Any) -> Any:
        return value if isinstance(value, (int, float, str, bytes)) else f"{value!r:.200}"

    return sighting._replace(value=plain(sighting.value), neighbours=list(map(plain, sighting.neighbours)))
