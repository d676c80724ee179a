import textwrap

import pytest

from pforge.engine.code.source import Source
from pforge.engine.localize.libraries import _used

SOURCE = """\
    import zoning.maps as zn
    from shapes import Model, checked
    CITY = zn.Map()
    def fare(zones):
        return zones * 2
    def stop(name):
        return CITY.find(name)
    class Ticket(Model):
        def price(self):
            return 3
    class Tram:
        def __init__(self):
            self.map = zn.Map()
        def route(self):
            return self.map.route()
"""


@pytest.mark.parametrize(
    ("line", "modules"), [(5, set()), (7, {"zoning"}), (10, {"shapes"}), (15, {"zoning"}), (2, {"shapes"})]
)
def test_a_library_has_a_part_in_a_failure_only_if_a_line_that_ran_uses_it(line, modules):
    assert _used(Source("fares.py", textwrap.dedent(SOURCE).encode()), {line}) == modules
