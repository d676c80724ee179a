"""The rules on what a change relies on without declaring it: packages, and the artifacts of a plan's other steps."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from packaging.utils import canonicalize_name

from pforge.engine.protocol import replies
from pforge.records.reviews import Finding, Submission
from pforge.settings import read_pyproject
from pforge.snapshots.text_edits import hunks

MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|Pipfile|tox\.ini|environment\.ya?ml|[^/]*requirements.*\.(txt|in)"
)
FOR_DEVELOPERS = re.compile(r"(?<![a-z])(dev(el.*)?|test(s|ing)?|doc(s|umentation)?|lint.*|tox|typing)(?![a-z])")
NAME = re.compile(r"(?m)(?:^[\s-]*|['\"=,\[]\s*)([A-Za-z0-9][\w.-]*)")


def undeclared_packages(imports: Sequence[replies.Import], manifests: Mapping[str, bytes]) -> Iterator[Finding]:
    for entry in imports:
        names = {canonicalize_name(name) for name in [*entry["distributions"], entry["module"]]}
        if names.isdisjoint(_declared(manifests, entry["in_tests"])):
            only = "only for development" if names & _declared(manifests, True) else "nowhere"
            yield Finding(
                rule="undeclared-dependency",
                path=entry["path"],
                line=entry["line"],
                message=f"`{entry['module']}` is imported, and the project does not depend on it.",
                evidence=f"{' or '.join(entry['distributions']) or entry['module']} is declared {only}",
            )


def _declared(manifests: Mapping[str, bytes], for_tests: bool) -> set[str]:
    names = ["pytest", "_pytest"] if for_tests else []
    for path, data in manifests.items():
        if path == "pyproject.toml":
            lines = _requirements(read_pyproject(Path(path), data), for_tests)
            names += (name for line in lines for name in NAME.findall(line)[:1])
        elif for_tests or not FOR_DEVELOPERS.search(path):
            text = data.decode(json.detect_encoding(data), errors="replace")
            names += NAME.findall(re.sub(r"(?m)#.*", "", text))
    return set(map(canonicalize_name, names))


def _requirements(table: Any, for_tests: bool, wanted: bool = False) -> Iterator[str]:
    """The requirements under any key that contains `dependenc`, as PEP 621, PEP 735 and Poetry write them."""
    if isinstance(table, list) and wanted:
        yield from (item for item in table if isinstance(item, str))
    for key, value in table.items() if isinstance(table, dict) else ():
        is_group = key in ("dependency-groups", "group", "envs", "dev-dependencies")
        if for_tests or not (is_group or (wanted and isinstance(value, list) and FOR_DEVELOPERS.match(key))):
            if wanted and not isinstance(value, list):
                yield key
            yield from _requirements(value, for_tests, wanted or "dependenc" in key)


def of_the_plan(
    submission: Submission, changed: Mapping[str, tuple[bytes, bytes]], paths: set[str]
) -> Iterator[Finding]:
    if not (current := submission.current_step):
        return
    steps, needed = {step.id: step for step in submission.steps}, list(current.depends_on)
    for name in needed:
        needed += [earlier for earlier in steps[name].depends_on if earlier not in needed]
    for step in (steps[name] for name in current.depends_on if steps[name].status != "accepted"):
        message = f"Step {current.id} builds on step {step.id}, which is {step.status}."
        yield Finding(rule="step-not-ready", path="", line=0, message=message, evidence=f"{current.id} depends on it")
    for artifact in (path for path in current.artifacts if path.rstrip("/") not in paths):
        message = f"Step {current.id} is to make this file."
        yield Finding(rule="artifact-missing", path=artifact, line=0, message=message, evidence="it is not there")
    allowed = {artifact for name in [current.id, *needed] for artifact in steps[name].artifacts}
    foreign = {artifact: step.id for step in steps.values() for artifact in step.artifacts if artifact not in allowed}
    for path, sides in changed.items():
        if not (foreign and path.endswith(".py")):
            continue
        added = {line for hunk in hunks(*sides) for line in hunk.new.splitlines()}
        for number, line in enumerate(sides[1].splitlines(), 1):
            text = line.decode(errors="replace").strip()
            for artifact in (file for file in foreign if line in added and file != path and _uses(text, file)):
                message = f"This uses {artifact}, which step {foreign[artifact]} makes."
                yield Finding(rule="undeclared-step", path=path, line=number, message=message, evidence=text[:200])


def _uses(line: str, artifact: str) -> bool:
    file = PurePosixPath(artifact)
    if file.suffix != ".py":
        return bool(re.search(rf"""['"/]{re.escape(file.name)}['"]""", line))
    module = file.parent.name if file.stem == "__init__" else file.stem
    return line.startswith(("import ", "from ")) and module in re.findall(r"\w+", line)
