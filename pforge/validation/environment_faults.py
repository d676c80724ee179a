"""Tells a failure that the environment has caused from one that the code has, and names the package behind it."""

from pforge.engine.protocol.suspects import Library
from pforge.errors import PForgeError
from pforge.records.environment import EnvironmentReport, Problem
from pforge.records.observation import Observation
from pforge.records.runs import Run

DOCTOR = "`pforge doctor --apply` mends the environment. No patch is offered for code that may be right."


def explain_error(run: Run, report: EnvironmentReport) -> None:
    """Raises PForgeError if pytest does not start, and a missing plugin is why."""
    for problem in report.problems if run.error else ():
        if problem.package.startswith("pytest"):
            raise _blocked(problem)


def check_causes(run: Run, libraries: list[Library], report: EnvironmentReport) -> None:
    """Raises PForgeError if a failure comes from something that is not as the project declares it."""
    involved = {library.name for library in libraries}
    unreadable = any(test.failure and test.failure.kind in ("SyntaxError", "ImportError") for test in run.tests)
    for problem in report.problems if run.having("failed") else ():
        if problem.package in involved or (problem.check == "interpreter" and unreadable):
            raise _blocked(problem)


def absent_package(module: str, report: EnvironmentReport) -> PForgeError | None:
    """The error for a declared package that is not installed. Its name need not match the module's."""
    missing = [problem for problem in report.problems if problem.package and " is not installed" in problem.cause]
    named = [problem for problem in missing if module.lower().replace("_", "-") in problem.package]
    likely = named or [problem for problem in missing if not problem.harmless]
    return _blocked(likely[0]) if likely else None


def notes(observation: Observation, report: EnvironmentReport, is_mended: bool) -> list[str]:
    found = list(report.notes)
    if observation.having("failed"):
        for library in observation.libraries:
            release = f"{library.name} {library.version}"
            if earlier := report.moved.get(library.name):
                found.append(f"{release} {'is' if library.raises else 'may be'} behind the failure: {earlier}")
            elif library.raises:
                found.append(f"The error comes from {release}.")
        problems = [problem.cause for problem in report.problems if not (problem.harmless or is_mended)]
        found += [f"{cause} See `pforge doctor`." for cause in problems[:3]]
    return found


def _blocked(problem: Problem) -> PForgeError:
    if problem.check == "interpreter":
        return PForgeError(problem.cause, "Make the environment anew with such a Python, or name one with --python.")
    return PForgeError(problem.cause, problem.advice or DOCTOR)
