"""Reviews what has changed in a project, or a patch that has not been written to it."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pforge.api.project import Project
from pforge.api.repair import run
from pforge.errors import PForgeError
from pforge.intake.request import arguments_from_root, make_request, review_request
from pforge.limits import LARGEST_PAYLOAD, TooLarge
from pforge.memory import past_jobs
from pforge.records.request import Request
from pforge.records.reviews import ReviewResult, Submission
from pforge.reflector.bus import EventBus
from pforge.reviewer.evidence import ReviewInputs
from pforge.snapshots.tree import Entry, Tree
from pforge.storage.store import Store


def review_change(project: Project, bus: EventBus, pytest_args: Sequence[str], handed: ReviewInputs) -> ReviewResult:
    arguments = arguments_from_root(project.root, project.folder, pytest_args)
    settings = project.settings_at(handed.base)
    request = review_request(project.root, project.store.blobs, settings, arguments, handed)
    return _judge(project, bus, past_jobs.with_memory(request, project.store))


def try_patch(project: Project, bus: EventBus, diff: str, pytest_args: Sequence[str] = ()) -> ReviewResult:
    """The project's files are the base, and stay as they are."""
    store, arguments = project.store, arguments_from_root(project.root, project.folder, pytest_args)
    request = make_request(project.root, store.blobs, project.settings, arguments)
    patched = _patched(store, Tree.load(store, request.tree), diff).save(store)
    submission = Submission(base=request.tree, base_name="the files on disk")
    update = {"goal": "review", "tree": patched, "submission": submission}
    return _judge(project, bus, request.model_copy(update=update))


def _judge(project: Project, bus: EventBus, request: Request) -> ReviewResult:
    result = run(project, bus, request)
    if not isinstance(result, ReviewResult):  # a fleet has given the job up
        raise PForgeError(result.message, result.remedy)
    return result


def _patched(store: Store, tree: Tree, diff: str) -> Tree:
    """`git apply` works on a copy of the files that the diff names."""
    if len(diff) > LARGEST_PAYLOAD:
        raise TooLarge("The patch", LARGEST_PAYLOAD)
    named = [path for path in tree.files() if path in diff]
    with tempfile.TemporaryDirectory(prefix="pforge-patch-") as name:
        folder = Path(name)
        for path in named:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(store.get(tree.entries[path].content))
        variables = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CEILING_DIRECTORIES": str(folder.parent)}
        text = diff.encode(errors="replace").removesuffix(b"\n") + b"\n"
        done = subprocess.run(["git", "apply", "--recount"], cwd=folder, env=variables, input=text, capture_output=True)
        if done.returncode:
            stderr = done.stderr.decode(errors="replace").strip()
            raise PForgeError(f"The patch does not apply: {stderr}", "Give a unified diff, as `git diff` prints it.")
        files = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
        made = {str(file.relative_to(folder)): store.put(file.read_bytes()) for file in files}
    for path in (path for path in made if any(f"{path}/".startswith(f"{linked}/") for linked in tree.linked)):
        raise PForgeError(f"The patch writes to {path}, which is no part of the project's own files.")
    modes = {path: tree.entries[path].mode for path in named}
    entries = {path: Entry("file", blob, modes.get(path, 0o644), False) for path, blob in made.items()}
    return tree.taking(Tree(entries, []), [*named, *made])
