"""Everything that a project specifies beside its tests. Only what a change makes worse counts against it."""

import functools
import re
from collections import Counter
from collections.abc import Iterator

from pforge.records.verdicts import Conformity, Violation
from pforge.sandbox.pool import takes_turns
from pforge.sandbox.workspace import Workspace
from pforge.snapshots.documents import documents
from pforge.validation import conditions, openapi, tools
from pforge.validation.flaws import Asker, Check, Flaw, OutOfTime, Unusable
from pforge.validation.protection import editable

MOST_WITNESSES = 5
HAS_EXAMPLES = re.compile(rb"(?m)^\s*(>>> |assert\b)")


def conformity(workspace: Workspace, before: str, after: str, deadline: float | None) -> Conformity:
    found = Conformity()
    with workspace.engine(after, before, *workspace.tree(before).blobs(workspace.request.kept_back)) as engine:
        for check in _checks(workspace, Asker(engine, deadline), before, after):
            if check.constraint in workspace.request.settings.skip_checks:
                continue
            try:
                flaws = _new_flaws(check, before, after)
            except OutOfTime:
                found.unfinished.append(check.name)
            except Unusable as error:
                found.notes.append(f"{check.name} could not be checked: {error}.")
            else:
                found.checked.append(check.name)
                found.violations.extend(_violation(check, flaw) for flaw in flaws[:MOST_WITNESSES])
        if workspace.request.conditions and not found.violations:
            conditions.check(Asker(engine, deadline), after, workspace.request, found)
    return found


def _new_flaws(check: Check, before: str, after: str) -> list[Flaw]:
    """The flaws that only `after` has. A check that runs project code must find a flaw twice."""
    try:
        later = check.flaws(after)
    except Unusable as error:
        check.flaws(before)
        return [Flaw("", "", 0, f"{check.name} can no longer be checked: {error}")]
    earlier = check.flaws(before) if later else []
    if check.constraint == "commands" and earlier:
        raise Unusable(f"without the change too, {earlier[0].text}")
    new = _beyond(later, earlier)
    if new and not check.steady:
        again = {flaw.identity for flaw in _beyond(check.flaws(after), check.flaws(before))}
        return [flaw for flaw in new if flaw.identity in again]
    return new


def _beyond(later: list[Flaw], earlier: list[Flaw]) -> list[Flaw]:
    more = Counter(flaw.identity for flaw in later) - Counter(flaw.identity for flaw in earlier)
    return list({flaw.identity: flaw for flaw in later if flaw.identity in more}.values())


def _violation(check: Check, flaw: Flaw) -> Violation:
    location = f"{flaw.path}:{flaw.line}: " if flaw.path else ""
    return Violation(constraint=check.constraint, witness=location + flaw.text, path=flaw.path, line=flaw.line)


def _checks(workspace: Workspace, ask: Asker, before: str, after: str) -> Iterator[Check]:
    """The checks that apply, cheapest first. Linters are those that the tree had configured before the change."""
    trees, settings = {digest: workspace.tree(digest) for digest in (before, after)}, workspace.request.settings
    old, new, placement = trees[before], trees[after], ask.engine.confinement.placement
    changed, known = old.differences(new), set(old.files())

    def read(tree: str, path: str) -> bytes:
        return workspace.read(trees[tree], path) if trees[tree].blob(path) else b""

    def examples(path: str, tree: str) -> list[Flaw]:
        failed = ask.examples(tree, path) if trees[tree].blob(path) else []
        return [Flaw(path + example["identity"], path, example["line"], example["text"]) for example in failed]

    names = known.intersection(path for files in tools.CONFIGURED.values() for path in files)
    configured = tools.configured({path: read(before, path).decode("utf-8-sig", "replace") for path in names})
    changed_python = [path for path in changed if path.endswith(".py")]
    python_files = {digest: list(filter(tree.blob, changed_python)) for digest, tree in trees.items()}
    sources = editable(new, [], [])
    yield from tools.linters(ask, configured, python_files, {*sources, *editable(old, [], [])})
    # An example may do anything, so it runs unasked only where it can reach nothing.
    if settings.docs is not None or not (takes_turns(settings) or placement.sandbox == "audit"):
        for path in documents(new.files(), settings):
            if HAS_EXAMPLES.search(read(after, path)):
                yield Check("docs", f"the examples in {path}", functools.partial(examples, path))
    for path in [settings.openapi] if settings.openapi else sorted(filter(openapi.DOCUMENT.fullmatch, known))[:1]:
        yield from openapi.checks(ask, read, path, path in changed, settings.app, sources)
    yield from (tools.command_check(ask, command) for command in settings.commands)
