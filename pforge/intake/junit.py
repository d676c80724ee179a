"""Reads which tests have failed, and after which others, from a report that `pytest --junitxml` wrote."""

import contextlib
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

from pforge.errors import PForgeError
from pforge.limits import read_file
from pforge.records.conditions import Report
from pforge.snapshots.tree import Tree


def read_report(file: Path) -> Report:
    try:
        document = ElementTree.fromstring(read_file(file))
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        remedy = "Give the file that `pytest --junitxml` wrote."
        raise PForgeError(f"{file} cannot be read: {error}.", remedy) from None
    cases = list(document.iter("testcase"))
    names = [f"{case.get('classname', '')}.{case.get('name', '')}".lstrip(".") for case in cases]
    failed = [at for at, case in enumerate(cases) if any(part.tag in ("failure", "error") for part in case)]
    stamp = next((suite.get("timestamp", "") for suite in document.iter("testsuite")), "")
    order = names[: max(failed, default=-1) + 1]
    return Report(failing=list(dict.fromkeys(names[at] for at in failed)), order=order, zone=_zone(stamp))


def files_of(report: Report, tree: Tree) -> list[str]:
    parts = [name.partition("[")[0].split(".") for name in report.failing]
    prefixes = {"/".join(steps[:count]) + ".py" for steps in parts for count in range(1, len(steps) + 1)}
    return sorted(prefixes & tree.entries.keys())


def _zone(stamp: str) -> str:
    """From version 8.3 on, pytest writes its clock's offset. TZ counts it the other way round."""
    with contextlib.suppress(ValueError):
        if (offset := datetime.fromisoformat(stamp).utcoffset()) is not None:
            hours, minutes = divmod(abs(int(offset.total_seconds())) // 60, 60)
            return f"UTC{'-' if offset.total_seconds() > 0 else ''}{hours}" + (f":{minutes:02}" if minutes else "")
    return ""
