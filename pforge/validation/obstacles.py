"""Tells a suite that the code has made red from one that cannot be judged here."""

import re
from collections.abc import Sequence

from pforge.errors import PForgeError
from pforge.messaging.records import Outcome, Run

REFUSED_BY_KERNEL = {
    "writable": re.compile(r"Read-only file system|readonly database|unable to open database file"),
    "services": re.compile(
        r"(?is)OperationalError.*(could not|can't|failed to) (connect|translate)|OperationalError.*connection.*failed"
    ),
}
REMEDIES = {
    "writable": "If the tests may write there, list the folder under `writable` in [tool.pforge].",
    "services": "If candidate patches may write to it, list it under `services` in [tool.pforge].",
    "pass-env": "If the tests may see it, list it under `pass-env` in [tool.pforge]. If not, unset it.",
}
ON_THIS_MACHINE = ("localhost:", "127.", "::1")
ACTIONS = {"writable": "write to", "services": "connect to", "pass-env": "read the variable"}


def check_run(run: Run, pytest_args: Sequence[str]) -> None:
    """Raises PForgeError if no verdict on this run could be trusted."""
    if run.error:
        raise PForgeError(
            f"pytest fails, and not because of a test: {run.error}",
            "Mend that first: `python -m pytest` should show it too.",
        )
    if run.complete and not run.tests:
        selected = f" with `{' '.join(pytest_args)}`" if pytest_args else ""
        raise PForgeError(f"pytest found no tests{selected}.", "Name the project's folder, or its tests after `--`.")
    if run.complete and not run.having("failed", "flaky"):
        for test in run.having("unrun"):
            raise PForgeError(
                f"pytest ended without running {test.id}.", "Leave out the option or the `pytest.exit` that stops it."
            )
        if not run.having("passed", "xfailed", "xpassed"):
            raise PForgeError("No tests ran: every one was skipped.", "`python -m pytest -rs` says why.")
    check_confinement(run)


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
            if setting == "services" and subject.startswith(ON_THIS_MACHINE):  # so it would have run for the user
                raise confined(test, setting, subject)
    # What a passing test is refused too, the tests can do without.
    harmless = {refusal for test in run.having("passed") for refusal in test.refusals}
    for test in run.having("failed"):
        refusals = [
            one for one in test.refusals if one[0] != "pass-env" and (one not in harmless or _blames_sandbox(test))
        ]
        for setting, subject in [*refusals, *_unseen_refusals(test)]:
            raise confined(test, setting, subject)


def confined(test: Outcome, setting: str, subject: str) -> PForgeError:
    does = "is skipped" if test.status == "skipped" else "fails"
    cause = f"{test.id} {does} because the sandbox does not let it {ACTIONS[setting]} {subject}."
    return PForgeError(cause, REMEDIES[setting])


def missing_module(run: Run, module: str, python: str) -> PForgeError:
    test = next(test for test in run.having("failed") if test.failure and test.failure.missing == module)
    assert test.failure
    where = "{}:{}".format(*test.failure.frames[-1]) if test.failure.frames else test.id
    return PForgeError(
        f"{where} imports `{module}`, which {python} does not have.",
        "Declare it as a dependency and install it, or name the right interpreter with --python.",
    )


def _blames_sandbox(test: Outcome) -> bool:
    return bool(test.failure and "pForge's sandbox" in test.failure.message)


def _unseen_refusals(test: Outcome) -> list[tuple[str, str]]:
    """Libraries written in C meet the kernel's refusal, and the engine hears only of the exception."""
    text = f"{test.failure.kind}: {test.failure.message}" if test.failure else ""
    subjects = {"writable": "a place outside the project", "services": "a service"}
    return [
        (setting, f"{subjects[setting]} ({text[:200]})")
        for setting, pattern in REFUSED_BY_KERNEL.items()
        if pattern.search(text)
    ]
