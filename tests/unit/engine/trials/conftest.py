from dataclasses import asdict, fields

import pytest

from pforge.engine.code.sites import sites_of
from pforge.engine.process import forks
from pforge.engine.protocol.outcomes import Outcome
from pforge.engine.strategies.edit_context import Change
from pforge.engine.suite import failures
from pforge.engine.trials.records import Brief
from pforge.engine.trials.session import Collected
from pforge.engine.trials.trial_context import TrialContext

PATIENCE = 60  # seconds


class WarmContext(TrialContext):
    """A real trial context, with shortcuts for naming the tests and the lines of `shop.py`."""

    def __init__(self, runner, live, brief, project):
        super().__init__(runner, live, brief, {})
        self.project, self.deadline = project, forks.now() + PATIENCE

    def wall_seconds(self, replay, budget):
        return PATIENCE  # so that a busy machine changes no verdict; the limits on CPU time stay

    def test(self, name):
        return next(test for test in self.brief.tests.values() if f"::{name}#" in f"{test.key}#")

    def replay(self, name):
        return self.possible_replays(self.test(name))[0]

    def edit(self, old, new, weight=1.0):
        source = self.project.source("shop.py")
        start = source.text.index(old)
        site = next(site for site in sites_of(source).values() if site.line == source.line_of(start))
        return site, Change(start, start + len(old), new, weight, new)


def brief_of(run, seconds, without):
    """Every test is said to take `seconds`, since the measured time decides which stages a screen uses."""
    outcomes = ({**asdict(outcome), "seconds": seconds, "cost": 0.001} for outcome in run.outcomes.values())
    tests = [{field.name: outcome[field.name] for field in fields(Outcome)} for outcome in outcomes]
    observation = {"tests": tests, "older": {}, "blamed": [], "suspects": [], "editable": ["shop.py"]}
    return Brief({**observation, "without": without, "setup_seconds": 0, "collect_seconds": 0, "complete": True})


@pytest.fixture
def in_session(in_engine):
    """Returns what `work(context)` gives in a warm pytest session of a project with one module, `shop.py`."""

    def call(source, tests, work, seconds=0.001, without=()):
        def collect(project, run):
            brief, results = brief_of(run, seconds, list(without)), []
            failures.cut_formatting()
            session = Collected(
                project.checkout, lambda *parts: results.append(work(WarmContext(*parts, brief, project)))
            )
            session.main()
            assert results, "the work raised an exception: see the captured output"
            return results[0]

        return in_engine({"shop.py": source, "test_shop.py": tests}, collect)

    return call
