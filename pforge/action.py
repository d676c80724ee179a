"""The steps of the GitHub Action in `action.yml`. Only `fix` runs the project's code, so it gets no token."""

import base64
import json
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Any

import httpx2

from pforge.api.history import result_of
from pforge.api.project import Project
from pforge.api.repair import repair
from pforge.api.result_sources import sources_of
from pforge.errors import PForgeError
from pforge.integrations.checkouts import credentials_withdrawn, stored_credentials
from pforge.records.results import FixResult
from pforge.reflector.bus import EventBus
from pforge.reflector.exports import markdown, render
from pforge.reflector.exports.sources import Hunk, ResultSources, plain
from pforge.sandbox.levels import keep_environment_private
from pforge.snapshots import git
from pforge.storage.store import digest_of

NOT_IN_THE_DIFF, TIMEOUT_SECONDS = 422, 30


def deepen(project: Project) -> int:
    """Fetch the history, with the checkout's stored credentials or else with the token, which is never saved."""
    if (token := os.environ.get("GITHUB_TOKEN")) and not stored_credentials(git.top_of(project.root) or project.root):
        number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        os.environ[f"GIT_CONFIG_KEY_{number}"] = f"http.{os.environ['GITHUB_SERVER_URL']}/.extraheader"
        os.environ[f"GIT_CONFIG_VALUE_{number}"] = f"Authorization: Basic {login}"
        os.environ["GIT_CONFIG_COUNT"] = str(number + 1)
    git.deepen(project.root)
    return 0


def fix(project: Project) -> int:
    keep_environment_private()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a step that is cancelled puts the credentials back too
    with credentials_withdrawn(git.top_of(project.root) or project.root):
        arguments, updates = shlex.split(os.environ.get("PYTEST_ARGS", "")), os.environ.get("UPDATE_TESTS") == "true"
        result = repair(project, EventBus(), arguments, goal="update" if updates else "fix")
    sources = sources_of(project, result)
    print(render("github", sources))
    _append("GITHUB_STEP_SUMMARY", render("markdown", sources))
    outputs = {"job": result.job, "status": result.status, "patch": result.patch or "", "proof": result.proof or ""}
    _append("GITHUB_OUTPUT", "\n".join(f"{name}={value}" for name, value in outputs.items()))
    return 0


def suggest(project: Project) -> int:
    """Post the patch on the pull request, and return the exit code that `pforge fix` would have had."""
    result = result_of(project, os.environ["JOB"])
    pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    if pull and isinstance(result, FixResult) and result.diff:
        try:
            _review(project, sources_of(project, result), result, pull)
        except httpx2.HTTPError as error:
            why = f"GitHub answers {error.response.status_code}" if isinstance(error, httpx2.HTTPStatusError) else error
            print(f"::notice title=pForge::The patch is in the job's summary. It could not be suggested: {why}.")
    return result.exit_code


def _review(project: Project, sources: ResultSources, result: FixResult, pull: dict[str, Any]) -> None:
    """The tests ran on a merge commit, so lines are suggested only if the patched files are the same at the head."""
    head, token = pull["head"]["sha"], os.environ.get("GITHUB_TOKEN", "")
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/pulls/{pull['number']}/reviews"
    mark = f"<!-- pforge {digest_of(result.diff.encode())[:16]} -->"
    review = {"commit_id": head, "event": "COMMENT", "body": f"{render('markdown', sources)}\n\n{mark}"}
    same = all(digest_of(git.content(project.root, f"{head}:./{file.path}")) == file.before for file in result.files)
    hunks = list(sources.hunks())
    comments = list(map(_comment, hunks)) if same and all(plain(hunk.text) == hunk.text for hunk in hunks) else []
    headers = {"Accept": "application/vnd.github+json", **({"Authorization": f"Bearer {token}"} if token else {})}
    with httpx2.Client(headers=headers, timeout=TIMEOUT_SECONDS) as github:
        if _is_posted(github, url, mark):
            return
        answer = github.post(url, json={**review, "comments": comments})
        if answer.status_code == NOT_IN_THE_DIFF and comments:
            answer = github.post(url, json=review)
        answer.raise_for_status()


def _is_posted(github: httpx2.Client, url: str, mark: str) -> bool:
    page: str | None = f"{url}?per_page=100"
    while page:
        answer = github.get(page).raise_for_status()
        if any(mark in (review.get("body") or "") for review in answer.json()):
            return True
        page = answer.links.get("next", {}).get("url")
    return False


def _comment(hunk: Hunk) -> dict[str, object]:
    lines = {"start_line": hunk.first, "start_side": "RIGHT"} if hunk.first < hunk.last else {}
    body = markdown.block(hunk.text, "suggestion")
    return {"path": hunk.path, "line": hunk.last, "side": "RIGHT", **lines, "body": body}


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        print(text, file=file)


def main(step: str) -> int:
    try:
        with Project(Path(os.environ.get("PROJECT") or "."), {}) as project:
            return {"deepen": deepen, "fix": fix, "suggest": suggest}[step](project)
    except (PForgeError, ValueError, OSError) as error:
        print(f"pforge: {plain(str(error))}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
