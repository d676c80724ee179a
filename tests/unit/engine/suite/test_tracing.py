"""The tracer that this Python gets. `tests/e2e/pythons` also runs these on the oldest and on the newest."""

import sys
import threading
import types

from pforge.engine.process import forks
from pforge.engine.suite import monitoring, tracing

SHOP = """\
def price(items):
    total = 0
    for item in items:
        total += item
    return total


def refund():
    return 0
"""


def traced(work):
    def in_fork():
        monitoring.project_path = tracing.project_path = {"shop.py": "shop.py"}.get
        exec(compile(SHOP, "shop.py", "exec"), shop := {})
        return work(monitoring.tracer_for(follows=False), shop)

    return forks.in_fork(in_fork, 60)


def test_each_test_gets_its_own_lines_and_none_from_a_pause():
    def work(tracer, shop):
        found = []
        for items in ([1, 2], [], [3]):
            tracer.start()
            tracer.pause()
            shop["refund"](), shop["price"]([1])
            tracer.resume()
            thread = threading.Thread(target=shop["price"], args=[items])
            thread.start(), thread.join()
            tracer.pause()
            found.append(sorted(tracer.lines["shop.py"]))
        return found, isinstance(tracer, monitoring.Monitor)

    assert traced(work) == ([[2, 3, 4, 5], [2, 3, 5], [2, 3, 4, 5]], sys.version_info >= (3, 12))


def test_the_steps_of_a_busy_test_are_counted_anew_in_the_next():
    def work(tracer, shop):
        steps = []
        for calls in (5000, 10, 5000):
            tracer.start()
            for _ in range(calls):
                shop["refund"]()
            tracer.pause()
            steps.append(tracer.steps)
        return steps

    busy, idle, again = traced(work)
    assert busy == again > 100 * idle > 0


def test_what_an_exempt_function_runs_is_left_out_until_the_test_runs_it():
    def work(tracer, shop):
        explainer = types.SimpleNamespace(explain=lambda: (shop["refund"](), shop["price"]([])))
        tracer.exempt(explainer, "explain")
        tracer.start()
        explainer.explain(), shop["refund"]()
        tracer.pause()
        return sorted(tracer.lines["shop.py"])

    assert traced(work) == [9]
