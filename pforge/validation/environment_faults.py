"""Tells a failure that the environment has caused from one that the code has, and names the package behind it."""

from pforge.errors import PForgeError
from pforge.records.environment import EnvironmentReport, Library, Problem
from pforge.records.observation import Observation
from pforge.records.runs import Run

DOCTOR = "`pforge doctor --apply` mends the environment. No patch is offered for code that may be right."


def explain_error(run: Run, findings: EnvironmentReport) -> None:
    """Raises PForgeError if pytest does not start, and a missing plugin is why."""
    for problem in findings.problems if run.error else ():
        if problem.package.startswith("pytest"):
            raise _blocked(problem)


def check_causes(run: Run, libraries: list[Library], findings: EnvironmentReport) -> None:
    """Raises PForgeError if a failure comes from something that is not as the project declares it."""
    involved = {one.name for one in libraries}
    unreadable = any(test.failure and test.failure.kind in ("SyntaxError", "ImportError") for test in run.tests)
    for problem in findings.problems if run.having("failed") else ():
        if problem.package in involved or (problem.check == "interpreter" and unreadable):
            raise _blocked(problem)


def absent_package(module: str, findings: EnvironmentReport) -> PForgeError | None:
    """A module's name need not be its package's, so any that is declared and missing may be the one."""
    missing = [one for one in findings.problems if one.package and " is not installed" in one.cause]
    named = [one for one in missing if module.lower().replace("_", "-") in one.package]
    return next((_blocked(one) for one in [*named, *(one for one in missing if not one.harmless)]), None)


def notes(observation: Observation, findings: EnvironmentReport, is_mended: bool) -> list[str]:
    found = list(findings.notes)
    if observation.having("failed"):
        for one in observation.libraries:
            if earlier := findings.moved.get(one.name):
                found.append(
                    f"{one.name} {one.version} {'is' if one.raises else 'may be'} behind the failure: {earlier}"
                )
            elif one.raises:
                found.append(f"The error comes from {one.name} {one.version}.")
        problems = [one.cause for one in findings.problems if not (one.harmless or is_mended)]
        found += [f"{cause} See `pforge doctor`." for cause in problems[:3]]
    return found


def _blocked(problem: Problem) -> PForgeError:
    if problem.check == "interpreter":
        return PForgeError(problem.cause, "Make the environment anew with such a Python, or name one with --python.")
    return PForgeError(problem.cause, problem.advice or DOCTOR)
