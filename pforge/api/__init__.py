"""The use cases, one in each module, and the public functions `pforge.fix` and `pforge.review`."""

import os
from collections.abc import Sequence
from pathlib import Path

from pforge.api.project import Project
from pforge.api.repair import repair
from pforge.api.reviewing import review_change
from pforge.errors import PForgeError
from pforge.records.results import FixResult
from pforge.records.reviews import ReviewResult
from pforge.reflector.bus import EventBus
from pforge.reviewer.evidence import ReviewInputs

PathLike = str | os.PathLike[str]


def fix(
    project: PathLike = ".",
    *,
    pytest_args: Sequence[str] = (),
    apply: bool = False,
    update_tests: bool = False,
    allow_revert: bool | None = None,
    docs: bool | None = None,
    time_limit: float | None = None,
    jobs: int | None = None,
    python: PathLike | None = None,
    model: str | None = None,
) -> FixResult:
    """Find and prove a patch for the failing tests of a project, as `pforge fix` does.

    A suite that cannot be judged gives the status `blocked`. Bad arguments or settings raise PForgeError.
    """
    _check_lists(pytest_args=pytest_args)
    flags = {
        "allow_revert": allow_revert,
        "mend_docs": docs,
        "time_limit": time_limit,
        "jobs": jobs,
        "python": python and os.fspath(python),
        "model": model,
    }
    with Project(Path(project), flags) as opened:
        return repair(opened, EventBus(), pytest_args, goal="update" if update_tests else "fix", apply=apply)


def review(
    project: PathLike = ".",
    *,
    base: str | None = None,
    pytest_args: Sequence[str] = (),
    criteria: Sequence[str] = (),
    transcript: PathLike | None = None,
    test_results: PathLike | None = None,
    plan: PathLike | None = None,
    step: str | None = None,
    time_limit: float | None = None,
    python: PathLike | None = None,
    model: str | None = None,
) -> ReviewResult:
    """Judge what has changed in a project since its base, as `pforge review` does.

    A change that cannot be judged gives the decision `blocked`. Bad arguments or settings raise PForgeError.
    """
    _check_lists(pytest_args=pytest_args, criteria=criteria)
    transcript, test_results, plan = (Path(file) if file else None for file in (transcript, test_results, plan))
    handed = ReviewInputs(base, criteria, None, transcript, test_results, plan, step)
    flags = {"time_limit": time_limit, "python": python and os.fspath(python), "model": model}
    with Project(Path(project), flags, for_review=True) as opened:
        return review_change(opened, EventBus(), pytest_args, handed)


def _check_lists(**given: Sequence[str]) -> None:
    for name, value in given.items():
        if isinstance(value, str):
            example = value.split() if name == "pytest_args" else [value]
            raise PForgeError(f"`{name}` is one string.", f"Pass a list, such as {example!r}.")
