"""Works out which project is meant, and turns it into a request."""

import contextlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from pforge.engine.protocol.outcomes import FROM_FOLDER
from pforge.errors import PForgeError
from pforge.intake.junit import files_of, read_report
from pforge.intake.siblings import workspace_around
from pforge.records.request import Goal, Request
from pforge.records.reviews import Submission
from pforge.reviewer.evidence import ReviewInputs, submission_of
from pforge.sandbox.masking import SecretMask
from pforge.settings import Settings, read_pyproject
from pforge.snapshots import git
from pforge.snapshots.base_tree import find_base, tree_at
from pforge.snapshots.snapshot import earlier_trees, older_versions, take_snapshot
from pforge.storage.blobs import BlobFolder

PYTEST_CONFIGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
MARKERS = ("pyproject.toml", *PYTEST_CONFIGS, "tox.ini", "setup.cfg", "setup.py")


def find_root(folder: Path) -> Path:
    """The nearest project, or its workspace if its tests run the code of siblings."""
    nearest = nearest_project(folder)
    above = [parent for parent in nearest.parents if (parent / "pyproject.toml").is_file()]
    top = git.top_of(nearest) if above else None
    return workspace_around(nearest, [parent for parent in above if not top or parent.is_relative_to(top)]) or nearest


def nearest_project(folder: Path) -> Path:
    """The nearest folder that configures a project, without leaving the repository or reaching the home folder."""
    if not folder.is_dir():
        for_a_file = f"To run only some tests, put `-- {folder}` last."
        raise PForgeError(f"{folder} is not a folder.", for_a_file if folder.exists() else "Name the project's folder.")
    folder = folder.resolve()
    top = git.top_of(folder)
    for candidate in (folder, *folder.parents):
        if candidate in (Path.home(), Path("/tmp")) or (top and not candidate.is_relative_to(top)):
            break
        if any((candidate / marker).is_file() for marker in MARKERS):
            return candidate
    return folder


def arguments_from_root(root: Path, folder: Path, arguments: Sequence[str]) -> list[str]:
    """The tests run in the nearest project, so paths that were typed elsewhere are rewritten."""
    folder = folder.resolve()
    if (member := nearest_project(folder)) != root and member.is_relative_to(root):
        return [f"{FROM_FOLDER}{member.relative_to(root)}", *arguments_from_root(member, folder, arguments)]
    only_filters = not arguments or (len(arguments) == 2 and arguments[0] == "-k")
    if only_filters and folder != root and next(folder.rglob("test_*.py"), None):
        return [str(folder.relative_to(root)), *arguments]  # as pytest would, in that folder
    rewritten: list[str] = []
    for argument in arguments:
        name, separator, rest = argument.partition("::")
        paths = (Path(os.path.abspath(base / name)) for base in (folder, Path.cwd()))
        found = next((path for path in paths if os.path.exists(path) and path.is_relative_to(root)), None)
        is_path = os.sep in name or name.endswith((".py", ".")) or rewritten[-1:] not in (["-k"], ["-m"], ["-p"])
        rewritten.append(f"{found.relative_to(root)}{separator}{rest}" if found and is_path and name else argument)
    return rewritten


def make_request(
    root: Path,
    blobs: BlobFolder,
    settings: Settings,
    pytest_args: Sequence[str],
    goal: Goal = "fix",
    junit: Path | None = None,
) -> Request:
    tree = take_snapshot(root, blobs, blobs.path.parent, blobs.put_aside)
    report = read_report(junit) if junit else None
    return Request(
        goal=goal,
        project=str(root),
        name=_name(root),
        tree=tree.save(blobs),
        pytest_args=list(pytest_args),
        settings=settings,
        older=older_versions(root, tree, blobs),
        in_git=bool(git.top_of(root)),
        bases=earlier_trees(root, tree, blobs),
        report=report,
        named_files=files_of(report, tree) if report else [],
        last_failed_files=_last_failed(root),
    )


def review_request(
    root: Path, blobs: BlobFolder, settings: Settings, pytest_args: Sequence[str], handed: ReviewInputs
) -> Request:
    commit, tree = find_base(root, handed.base), take_snapshot(root, blobs, blobs.path.parent, blobs.put_aside)
    submission = submission_of(handed, tree_at(root, commit, tree, blobs).save(blobs), commit[:12])
    mask = SecretMask(tree, root, blobs.find, blobs.aside().path)  # a transcript may quote an env file
    words = mask.covered(submission.model_dump(include={"criteria", "transcript"}))
    return Request(
        goal="review",
        project=str(root),
        name=_name(root),
        tree=tree.save(blobs),
        pytest_args=list(pytest_args),
        settings=settings,
        in_git=True,
        submission=Submission.model_validate({**dict(submission), **words}),
    )


def _name(root: Path) -> str:
    declared = read_pyproject(root / "pyproject.toml").get("project")
    return str(declared.get("name", "")) if isinstance(declared, dict) else ""


def _last_failed(root: Path) -> list[str]:
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):  # it is only a hint
        tests = json.loads((root / ".pytest_cache/v/cache/lastfailed").read_bytes())
        return sorted({test.partition("::")[0] for test in tests})
    return []
