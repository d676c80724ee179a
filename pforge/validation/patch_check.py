"""Checks a patched tree against every constraint, for the oracle and for `pforge verify`."""

import dataclasses
import functools
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Unpack

from pforge.engine.protocol import requests
from pforge.records.observation import Observation
from pforge.records.request import Request
from pforge.records.runs import Run, Share
from pforge.records.verdicts import Conformity, Revert, Verdict, Violation
from pforge.sandbox.early_run import EarlyRun
from pforge.sandbox.process import Progress
from pforge.sandbox.workspace import Workspace
from pforge.snapshots.text_edits import fingerprint
from pforge.storage.store import load, save
from pforge.validation import outcomes, shares
from pforge.validation.observing import allowances, patience
from pforge.validation.protection import can_be_added, editable
from pforge.validation.specification import conformity

FOREVER = 1e6
SLOW, SLOW_SUITE = 0.5, 2.5  # seconds
PROOF_HASH_SEED = "4242"  # not the search's, so a patch that only suits one order of a set shows itself
REPEATS, REPEAT_SECONDS = 6, 0.1  # how often a mended test runs again, and for how long at most


def seconds_until(deadline: float | None) -> float:
    return FOREVER if deadline is None else max(deadline - time.time(), 0.0)


def hash_seed(request: Request) -> str:
    variables = {**os.environ, **(request.conditions.variables if request.conditions else {})}
    return variables.get("PYTHONHASHSEED") or PROOF_HASH_SEED


def fresh_run(
    workspace: Workspace,
    tree: str,
    deadline: float | None,
    progress: Progress | None = None,
    **options: Unpack[requests.Options],
) -> Run:
    options.setdefault("patience", patience(workspace.request.settings))
    variables = {"PYTHONHASHSEED": hash_seed(workspace.request)}
    with workspace.engine(tree) as engine:
        return engine.run(progress, tree=tree, seconds=seconds_until(deadline), options=options, variables=variables)


def start_early(workspace: Workspace, tree: str, deadline: float | None, replacing: bool) -> None:
    """Start the whole run that a check of this tree would need. There is one such run at a time."""
    pool = workspace.pool
    if workspace.has_a_core_to_spare and not (pool.early and (pool.early.tree == tree or not replacing)):
        if pool.early:
            pool.early.abandon()
        pool.early = EarlyRun(tree, functools.partial(fresh_run, workspace, tree, deadline))


def rejection(workspace: Workspace, tree: str) -> Verdict | None:
    """The verdict on a patch that the user has turned down before."""
    if not (rejected := workspace.request.rejected):
        return None
    old, new = workspace.tree(workspace.request.tree), workspace.tree(tree)
    files = ((path, (workspace.read(old, path), workspace.read(new, path))) for path in old.differences(new))
    witness = Violation(constraint="rejected", witness="you have rejected it")
    return Verdict(violations=[witness]) if fingerprint(files) in rejected else None


def check_patch(
    workspace: Workspace,
    observation: str,
    parent: str,
    tree: str,
    deadline: float | None,
    progress: Progress | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Verdict:
    """`observation` is of `parent`, the tree that the latest edit was made to. `meanwhile` runs beside the suite."""
    request, before = workspace.request, load(workspace.store, Observation, observation)
    original = workspace.tree(request.tree)
    changed = original.differences(workspace.tree(tree))
    new = [path for path in changed if can_be_added(original, path, before.test_code, request.settings.protect)]
    if forbidden := set(changed).difference(editable(original, before.test_code, request.settings.protect), new):
        witnesses = (f"it changes {path}, which is not the project's source" for path in sorted(forbidden))
        return Verdict(violations=[Violation(constraint="tests-untouched", witness=witness) for witness in witnesses])
    originals = {path: original.blob(path) or workspace.store.put(b"") for path in changed}
    violations, reverts = _check_rules(workspace, observation, tree, originals, seconds_until(deadline) / 2)
    if violations:
        return Verdict(violations=violations)
    beside: list[Conformity] = []

    def check_the_rest() -> None:
        beside.append(conformity(workspace, request.tree, tree, deadline))
        if not beside[0].violations:
            meanwhile()

    after, control = _run_both(workspace, before, parent, tree, deadline, progress, check_the_rest)
    if broken := outcomes.disputed(before, after):  # rerun them without the patch, to see if they are flaky
        run = functools.partial(fresh_run, done=_endless(before), allowances=allowances(before, request.settings))
        again = run(workspace, parent, deadline, repeat_keys=broken, repeats=60, repeat_seconds=1.5)
        control = Run(tests=[*control.tests, *(test for test in again.tests if test.key in broken)])
    facts = {"reverts": reverts, "run": save(workspace.store, after), "hash_seed": hash_seed(request)}
    return joined(outcomes.compare(before, after, control).model_copy(update=facts), beside[0])


def joined(verdict: Verdict, rest: Conformity) -> Verdict:
    """Add the checks of the specification to the tests' verdict. The tests' violations take precedence."""
    facts = {"violations": verdict.violations or rest.violations, "complete": verdict.complete and not rest.unfinished}
    return verdict.model_copy(update={**facts, "conformity": rest.model_copy(update={"violations": []})})


def _check_rules(
    workspace: Workspace, observation: str, tree: str, originals: dict[str, str], seconds: float
) -> tuple[list[Violation], list[Revert]]:
    """The static rules run in an engine, since only the project's Python can parse the project."""
    settings = workspace.request.settings
    with workspace.engine(tree, observation, *originals.values()) as engine:
        answer = engine.check_rules(
            tree=tree,
            seconds=seconds,
            observation=observation,
            originals=originals,
            options={"patience": patience(settings)},
            signatures="signatures" not in settings.skip_checks,
        )
    violations = []
    for breach in answer["breaches"]:
        path, line, message = breach["path"], breach["line"], breach["message"]
        violations.append(Violation(constraint=breach["rule"], witness=f"{path}: {message}", path=path, line=line))
    return violations, [Revert(path=path, uncommitted=uncommitted) for path, uncommitted in answer["reverts"]]


def _run_both(
    workspace: Workspace,
    before: Run,
    parent: str,
    tree: str,
    deadline: float | None,
    progress: Progress | None,
    meanwhile: Callable[[], object],
) -> tuple[Run, Run]:
    """Run the whole suite with the patch. In parallel, run the failing tests without it, as a control."""
    gaps = before.having("failed")
    steady = [test for test in gaps if not test.dependent and not test.hangs]
    steady = [test for test in steady if test.cost < SLOW] or sorted(steady, key=lambda test: test.cost)[:1]
    keys, files = [test.key for test in steady], sorted({test.file for test in steady})
    repeated = [test.key for test in gaps if not test.dependent and test.cost < SLOW]
    first = [] if before.complete else sorted({test.file for test in gaps})
    is_hurried = before.complete and seconds_until(deadline) < 2 * before.seconds
    settings = workspace.request.settings
    limits: requests.Options = {"patience": patience(settings), "allowances": allowances(before, settings)}
    repeats: requests.Options = {"repeats": REPEATS, "repeat_seconds": REPEAT_SECONDS}
    run = functools.partial(fresh_run, workspace, **limits)
    repeat = functools.partial(run, **repeats)

    def run_whole() -> Run:
        if early := workspace.pool.early:
            if early.tree != tree or first:  # it does not begin with the failing files
                early.abandon()
            else:
                again = repeat(tree, deadline, keys=repeated, files=sorted({test.file for test in gaps}))
                if whole := _with_repeats(early.result(progress), again, repeated):
                    return whole
        options: requests.Options = {"first": first, "repeat_keys": repeated, **limits, **repeats}
        count = 1 if any(test.dependent for test in gaps) else before.shares
        variables = {"PYTHONHASHSEED": hash_seed(workspace.request)}
        share = Share(tree=tree, seconds=seconds_until(deadline), options=dict(options), variables=variables)
        return shares.joined([Run.model_validate(part) for part in shares.at_once(workspace, share, count, progress)])

    with ThreadPoolExecutor(1) as beside:
        patched = beside.submit(run_whole)
        control = ahead = Run(tests=[])
        if is_hurried and steady:  # the suite may not get as far as these
            ahead = repeat(tree, deadline, keys=keys, files=files)
        if any(test.dependent for test in gaps):
            whole = run(parent, deadline, done=_endless(before))
            failing = {gap.key for gap in gaps}
            control = Run(tests=[test for test in whole.tests if test.key in failing])
        elif steady:
            control = repeat(parent, deadline, keys=keys, files=files)
        meanwhile()
        return outcomes.filled(patched.result(), ahead), control


def _with_repeats(early: Run | None, again: Run, keys: list[str]) -> Run | None:
    """An early run has neither repeated the mended tests nor made allowance for slow ones. None if it cannot serve."""
    repeated = {test.key: [*test.repeats, True] for test in again.having("passed")}
    if not early or any(test.hangs for test in early.tests) or not repeated.keys() >= set(keys):
        return None
    tests = [dataclasses.replace(test, repeats=repeated.get(test.key, [])) for test in early.tests]
    return early.model_copy(update={"tests": tests})


def _endless(run: Run) -> list[str]:
    return [test.key for test in run.tests if test.hangs or test.is_undecided]
