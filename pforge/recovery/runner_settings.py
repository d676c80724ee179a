"""Reads what tox and Hatch install before they run a project's tests."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

HATCH_ENVIRONMENTS = ("hatch-test", "test", "tests", "testing", "default")
FOR_A_FACTOR = re.compile(r"[\w{},.!-]+:\s")  # as in `py39: zoning`, which only some of tox's environments install
OWN_FOLDER = re.compile(r"\{(toxinidir|tox_root)\}(/|\{/\})")
Table = Mapping[str, Any]


class RunnerNeeds(NamedTuple):
    source: str  # the file that declares them
    lines: list[str]  # as in a requirements file
    names: list[str]  # of the project's extras and groups


def of_tox(source: str, environment: Table) -> RunnerNeeds:
    names = [name.strip() for key in ("extras", "dependency_groups") for name in _lines(environment.get(key), ",\n")]
    return RunnerNeeds(source, list(_lines(environment.get("deps"), "\n")), names)


def of_hatch(source: str, environments: Table) -> RunnerNeeds:
    """An environment has what its template has, unless it sets that key itself."""
    name, chain = next((name for name in HATCH_ENVIRONMENTS if name in environments), ""), {}
    has_pytest = name == "hatch-test"  # that is built in, and its template is not `default`
    while name not in chain and isinstance(found := environments.get(name), dict):
        chain[name] = found
        name = str(found.get("template", name if found.get("detached") or name == "hatch-test" else "default"))

    def inherited(*keys: str) -> list[str]:
        values = (next((table[key] for table in chain.values() if key in table), None) for key in keys)
        return [line for value in values for line in _lines(value, "\n")]

    lines = [*inherited("dependencies", "extra-dependencies"), *(["pytest"] if has_pytest else [])]
    return RunnerNeeds(source, lines, inherited("features", "dependency-groups"))


def _lines(given: object, separators: str) -> Iterator[str]:
    """Lines that depend on a factor or on a substitution are left out."""
    items = re.split(f"[{separators}]", given) if isinstance(given, str) else given if isinstance(given, list) else []
    for item in (item for item in items if isinstance(item, str)):
        line = OWN_FOLDER.sub("", re.sub(r"(^|\s)#.*", "", item)).strip()
        if line and "{" not in line and not FOR_A_FACTOR.match(line):
            yield line
