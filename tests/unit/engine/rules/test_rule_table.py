import re
from pathlib import Path

import pforge
from pforge.reviewer.rules import RULES

REPORTED = re.compile(r'(?:[fF]inding\(\s*(?:rule=)?|^RULE = )"([\w-]+)"', re.MULTILINE)


def test_every_rule_that_a_review_can_report_is_in_the_table():
    package = Path(pforge.__file__).parent
    files = [*package.glob("reviewer/*.py"), *package.glob("engine/reviewer/*.py")]
    reported = {name for file in files for name in REPORTED.findall(file.read_text())}
    assert {"hard-coded", "shallow-test", "undeclared-step"} <= reported
    assert reported <= RULES.keys()
