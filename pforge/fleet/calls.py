"""Validates the arguments of an entry task, and builds the job's request with all its blobs in Redis."""

import json
import os
import tempfile
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pforge.errors import PForgeError
from pforge.fleet import shipping
from pforge.fleet.roots import check_allowed
from pforge.intake.clone import clone, is_url
from pforge.intake.request import arguments_from_root, find_root, make_request, review_request
from pforge.memory import past_jobs
from pforge.orchestrator.references import blobs_of_request
from pforge.records.request import Goal, Request
from pforge.recovery.remedies import Remedies
from pforge.reviewer.evidence import ReviewInputs
from pforge.sandbox.builds import Builds
from pforge.settings import LONGEST_LIMIT, load_settings
from pforge.snapshots import git
from pforge.snapshots.base_tree import settings_at
from pforge.snapshots.tree import Tree
from pforge.storage.remote import RedisStore

PFORGE_ROOT = Path(__file__).resolve().parents[2]
NO_CONTROL = r"^[^\x00-\x1f]*$"
Ref = Annotated[str | None, Field(max_length=1024, pattern=r"^[^-+\s:\x00-\x1f][^\s:\x00-\x1f]*$")]
TimeLimit = Annotated[float | None, Field(gt=0, le=LONGEST_LIMIT)]


class Call(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    project: str = Field(min_length=1, max_length=4096, pattern=NO_CONTROL)
    ref: Ref = None
    pytest_args: list[str] = Field(default=[], max_length=10_000)
    time_limit: TimeLimit = None


class FixCall(Call):
    update_tests: bool = False


class ReviewCall(Call):
    """`transcript`, `test_results` and `plan` are paths inside the project."""

    base: str | None = Field(default=None, max_length=1024, pattern=NO_CONTROL)
    criteria: list[str] = Field(default=[], max_length=1000)
    transcript: str | None = Field(default=None, pattern=NO_CONTROL)
    test_results: str | None = Field(default=None, pattern=NO_CONTROL)
    plan: str | None = Field(default=None, pattern=NO_CONTROL)
    step: str | None = None

    def handed(self, root: Path) -> ReviewInputs:
        files: dict[str, Any] = {}
        for name in ("transcript", "test_results", "plan"):
            if path := getattr(self, name):
                files[name] = (root / path).resolve()
                if not files[name].is_relative_to(root):
                    raise PForgeError(f"`{name}` lies outside the project.", "Name a file inside it.")
        return ReviewInputs(self.base, self.criteria, step=self.step, **files)


class AskCall(BaseModel):
    model_config = Call.model_config

    text: str = Field(max_length=100_000)
    project: str | None = Field(default=None, max_length=4096, pattern=NO_CONTROL)
    ref: Ref = None
    time_limit: TimeLimit = None


C = TypeVar("C", bound=BaseModel)


def read_call(arguments: tuple[Any, ...], keywords: dict[str, Any], kind: type[C]) -> C:
    first, *middle, last = kind.model_fields
    listed = ", ".join(f"`{name}`" for name in [first, *middle])
    example = {"text": "fix the tests"} if first == "text" else {}
    known = f"It takes {listed} and `{last}`, as in --kwargs '{json.dumps({**example, 'project': '/srv/shop'})}'."
    if len(arguments) > (first not in keywords):
        raise PForgeError(f"The task takes no positional argument but the {first}.", known)
    try:
        return kind.model_validate({**dict(zip([first], arguments, strict=False)), **keywords})
    except ValidationError as error:
        problem = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        name = problem["loc"][0]
        causes = {"missing": f"The task needs `{name}`.", "extra_forbidden": f"The task has no argument `{name}`."}
        if problem["type"] in causes:
            raise PForgeError(causes[problem["type"]], known) from None
        why = "It has a character that cannot be in one" if "pattern" in problem["type"] else problem["msg"]
        raise PForgeError(f"`{name}` cannot be {problem['input']!r:.200}.", f"{why}.") from None


def build_request(call: Call, roots: list[str], store: RedisStore, python: str | None = None) -> Request:
    project = call.project if is_url(call.project) else os.path.expanduser(call.project)
    check_allowed(project, roots)
    if is_url(project) or call.ref:
        request = _from_git(call, project, roots, store)
    else:
        folder = _folder(project)
        check_allowed(str(root := find_root(folder)), roots)
        request = _read(call, root, folder, store, python)
        request = shipping.ship(request, Tree.load(store, request.tree))
    request = past_jobs.with_memory(request, store)
    store.upload(store.cache, blobs_of_request(store, request))
    return request


def _from_git(call: Call, project: str, roots: list[str], store: RedisStore) -> Request:
    source, inside = project, Path()
    if not is_url(project):
        folder = _folder(project)
        if not (top := git.top_of(folder) or ((folder / "HEAD").is_file() and folder)):  # or a bare repository
            raise PForgeError(f"{folder} is not in a git repository, so it has no {call.ref!r}.", "Leave out `ref`.")
        source, inside, project = str(top), folder.relative_to(top), str(folder)
        check_allowed(source, roots)
    with tempfile.TemporaryDirectory(prefix="pforge-clone-") as name:
        scratch = Path(name).resolve()
        (scratch / "clone").mkdir()
        top, commit = clone(source, call.ref, scratch / "clone")
        if not (top / inside).is_dir() or not (top / inside).resolve().is_relative_to(top):
            raise PForgeError(f"{source} has no folder {inside} at {call.ref}.")
        root = find_root(top / inside)
        builds = Builds(load_settings(root, {}, isolated=True).sandbox, trusted=not isinstance(call, ReviewCall))
        (remedies := Remedies(root, scratch / "environment", builds, is_managed=True)).run()
        request = _read(call, root, top / inside, store)
        request = shipping.ship_clone(request, Tree.load(store, request.tree), str(remedies.python))
    return request.model_copy(update={"project": project, "ref": commit})


def _folder(project: str) -> Path:
    if not os.path.isdir(project):
        remedy = "Name a folder that the workers see, or a git URL; `pforge fix --broker` sends one that they do not."
        raise PForgeError(f"{project} is not a folder on the worker.", remedy)
    return Path(project).resolve()


def _read(call: Call, root: Path, folder: Path, store: RedisStore, python: str | None = None) -> Request:
    flags = {"time_limit": call.time_limit, "python": python}
    arguments = arguments_from_root(root, folder, call.pytest_args)
    if isinstance(call, ReviewCall):
        settings = load_settings(root, flags, content=settings_at(root, call.base))
        return review_request(root, store.cache, settings, arguments, call.handed(root))
    goal: Goal = "update" if isinstance(call, FixCall) and call.update_tests else "fix"
    return make_request(root, store.cache, load_settings(root, flags), arguments, goal)
