"""Detects runs that cannot be judged here: pytest fails, no test runs, or the sandbox changes an outcome."""

import re
from collections.abc import Sequence

from pforge.engine.protocol.outcomes import Outcome
from pforge.errors import PForgeError
from pforge.records.runs import Run

REFUSED_BY_KERNEL = {
    "writable": re.compile(r"Read-only file system|readonly database|unable to open database file"),
    "services": re.compile(
        r"(?is)OperationalError.*(could not|can't|failed to) (connect|translate)|OperationalError.*connection.*failed"
    ),
}
# For each setting: what the sandbox does to a test, and how to stop it.
REFUSAL_MESSAGES = {
    "writable": (
        "does not let it write to {}",
        "If the tests may write there, list the folder under `writable` in [tool.pforge].",
    ),
    "services": (
        "does not let it connect to {}",
        "If candidate patches may write to it, list it under `services` in [tool.pforge].",
    ),
    "pass-env": (
        "does not let it read the variable {}",
        "If the tests may see it, list it under `pass-env` in [tool.pforge]. If not, unset it.",
    ),
    "memory-limit": (
        "ends a process that uses more than {}",
        "If the test needs more, raise `memory-limit` in [tool.pforge].",
    ),
    "sandbox": (
        "cannot let it move {} before Linux 5.19",
        'Install bubblewrap, or set `sandbox = "audit"` in [tool.pforge], which confines less.',
    ),
}
TOO_SLOW = (
    "If it is slow, raise --time-limit or `test-timeout` in [tool.pforge]. "
    "If it hangs, give it a timeout of its own, as pytest-timeout does, so that it fails."
)
ON_THIS_MACHINE = ("localhost:", "127.", "::1", "/")


def check_run(run: Run, pytest_args: Sequence[str]) -> None:
    """Raises PForgeError if no verdict on this run could be trusted."""
    if run.error:
        remedy = "Mend that first: `python -m pytest` should show it too."
        raise PForgeError(f"pytest fails, and not because of a test: {run.error}", remedy)
    check_confinement(run)
    for test in [] if run.having("failed") else run.tests:
        if test.is_undecided:
            raise PForgeError(f"{test.id} did not end in time, and nothing shows that it never would.", TOO_SLOW)
    if run.complete and not run.tests:
        selected = f" with `{' '.join(pytest_args)}`" if pytest_args else ""
        raise PForgeError(f"pytest found no tests{selected}.", "Name the project's folder, or its tests after `--`.")
    if run.complete and not run.having("failed", "flaky"):
        for test in run.having("unrun"):
            remedy = "Leave out the option or the `pytest.exit` that stops it."
            raise PForgeError(f"pytest ended without running {test.id}.", remedy)
        if not run.having("passed", "xfailed", "xpassed"):
            raise PForgeError("No tests ran: every one was skipped.", "`python -m pytest -rs` says why.")


def check_confinement(run: Run) -> None:
    """Raises PForgeError if the sandbox has changed what the tests do."""
    if run.foreign:
        module, file = min(run.foreign.items())
        cause = (
            f"The tests import `{module}` from {file}, and not from the sandbox's copy, so no patch would reach them."
        )
        raise PForgeError(cause, "Install bubblewrap, or let the tests import it in the ordinary way.")
    for test in run.having("skipped"):
        for setting, subject in test.refusals + run.import_refusals:
            if setting == "pass-env" or (setting == "services" and subject.startswith(ON_THIS_MACHINE)):
                raise _blocked_by_sandbox(test, setting, subject)
    # The code may have caught the refusal and carried on wrongly, so any that a failing test has met counts.
    for test in run.having("failed"):
        for setting, subject in [*test.refusals, *_unseen_refusals(test), *run.import_refusals]:
            raise _blocked_by_sandbox(test, setting, subject)


def _blocked_by_sandbox(test: Outcome, setting: str, subject: str) -> PForgeError:
    effect, remedy = REFUSAL_MESSAGES[setting]
    does = "is skipped because" if test.status == "skipped" else "fails, and may do so only because"
    return PForgeError(f"{test.id} {does} the sandbox {effect.format(subject)}.", remedy)


def missing_module(run: Run, module: str, python: str) -> PForgeError:
    test = next(test for test in run.having("failed") if test.failure and test.failure.missing == module)
    return PForgeError(
        f"{test.place} imports `{module}`, which {python} does not have.",
        "Declare it as a dependency and install it, or name the right interpreter with --python.",
    )


def _unseen_refusals(test: Outcome) -> list[tuple[str, str]]:
    """Where system calls are not supervised, the engine hears of a refusal to C code only by its exception."""
    text = f"{test.failure.kind}: {test.failure.message}" if test.failure else ""
    subjects = {"writable": "a place outside the project", "services": "a service"}
    return [
        (setting, f"{subjects[setting]} ({text[:200]})")
        for setting, pattern in REFUSED_BY_KERNEL.items()
        if pattern.search(text)
    ]
