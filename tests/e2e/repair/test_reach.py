"""Everyday faults. The strategies' examples show that each edit is offered; these show that a whole search picks it."""

import pytest

from support import added

# By name: the source, the body of its test, and the lines that the patch must add.
FAULTS = {
    "f-prefix": (
        'def label(zone):\n    return "Zone {zone}"\n',
        'assert (label(1), label("B")) == ("Zone 1", "Zone B")',
        ['return f"Zone {zone}"'],
    ),
    "keyword-of-a-c-function": (
        "from datetime import timedelta\n\n\ndef valid_for(zones):\n    return timedelta(minuts=30 * zones)\n",
        "assert (valid_for(1).seconds, valid_for(3).seconds) == (1800, 5400)",
        ["return timedelta(minutes=30 * zones)"],
    ),
    "decorator": (
        """
        class Ticket:
            def __init__(self, zones):
                self.zones = zones

            def price(self):
                return self.zones * 5
        """,
        "assert Ticket(2).price == 10; assert Ticket(3).price == 15",
        ["@property"],
    ),
    "keyword-from-self": (
        """
        def fare(zones, rate=1):
            return zones * rate


        class Line:
            def __init__(self, rate):
                self.rate = rate

            def price(self, zones):
                return fare(zones=zones)
        """,
        "assert (Line(5).price(2), Line(7).price(3), fare(4)) == (10, 21, 4)",
        ["return fare(zones=zones, rate=self.rate)"],
    ),
    "unused-helper": (
        """
        def _tidy(stop):
            return " ".join(stop.split()).title().replace("'S", "'s")


        def sign(stop):
            return "To " + stop
        """,
        """assert sign(" king's  cross") == "To King's Cross"; assert sign("old  town ") == "To Old Town" """,
        ['return "To " + _tidy(stop)'],
    ),
    "one-more-exception": (
        """
        def zones(text):
            try:
                return int(text)
            except ValueError:
                return 1
        """,
        'assert [zones(text) for text in ("3", "x", None, [2], "0")] == [3, 1, 1, 1, 0]',
        ["except (ValueError, TypeError):"],
    ),
    "mutable-default": (
        "def route(stop, stops=[]):\n    stops.append(stop)\n    return stops\n",
        'assert route("a") == ["a"]; assert route("b") == ["b"]; own = []; route("c", own); assert own == ["c"]',
        ["def route(stop, stops=None):", "if stops is None:", "stops = []"],
    ),
    "order-of-statements": (
        """
        def board(queue):
            queue.clear()
            riders = sorted(queue)
            return riders
        """,
        "queue = [2, 1]; assert board(queue) == [1, 2]; assert not queue",
        ["riders = sorted(queue)"],
    ),
    "order-of-routes": (
        """
        import fnmatch

        ROUTES = []


        def route(pattern):
            return lambda view: ROUTES.append((pattern, view))


        @route("/stops/*")
        def one(path):
            return path[7:]


        @route("/stops/all")
        def every(path):
            return ["a", "b"]


        def get(path):
            return next(view for pattern, view in ROUTES if fnmatch.fnmatch(path, pattern))(path)
        """,
        'assert get("/stops/all") == ["a", "b"]; assert get("/stops/a") == "a"; assert ROUTES[0][0] == "/stops/all"',
        ['@route("/stops/all")', "def every(path):", 'return ["a", "b"]'],
    ),
    "unset-attribute": (
        """
        class Tram:
            def __init__(self, line):
                self.line = line

            def board(self, rider):
                self.riders.append(rider)
                return len(self.riders)
        """,
        'tram = Tram(1); assert (tram.board("a"), tram.board("b"), Tram(2).board("c")) == (1, 2, 1)',
        ["self.riders = []"],
    ),
    "step-of-a-generator": (
        "def departures(time, gap):\n    while True:\n        yield time\n",
        "times = departures(5, 7); assert [next(times) for _ in range(3)] == [5, 12, 19]",
        ["time += gap"],
    ),
    "wording": (
        'def notice(stop):\n    return f"{stop} closed"\n',
        'assert notice("Elm") == "Sorry, Elm is shut today."; assert notice("Oak") == "Sorry, Oak is shut today."',
        ['return f"Sorry, {stop} is shut today."'],
    ),
}


@pytest.mark.parametrize(("source", "test", "lines"), FAULTS.values(), ids=FAULTS)
def test_the_search_finds_the_usual_repair(project, source, test, lines):
    result = project.code(source, f"def test_it():\n    {test}\n").fix()
    assert list(filter(None, added(result))) == lines, result.diff
