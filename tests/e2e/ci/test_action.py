"""The steps of action.yml, on a shallow clone and against a stand-in for GitHub."""

import base64
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml
from uv import find_uv_bin

from support import BROKEN, MENDED, Project
from wheels import origins, package, write_wheel

STEPS = yaml.safe_load((Path(__file__).parents[3] / "action.yml").read_text())["runs"]["steps"]


class Reviews(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.append(self.headers["Authorization"])
        self.answer(200, self.server.reviews)

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = 403 if self.headers["Authorization"] != "Bearer writes" else 200
        status = 422 if review.get("comments") and not self.server.in_the_diff else status
        self.server.reviews += [{**review, "path": self.path}] * (status == 200)
        self.answer(status, {})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Reviews) as server:
        server.reviews, server.logins, server.in_the_diff = [], [], True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_the_patch_is_suggested_once_or_else_stands_in_the_summary(project, github, tmp_path):
    project.write({"tram/fares.py": MENDED}).commit().write({"tram/fares.py": BROKEN}).commit()
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "clone")
    clone, head = Project(tmp_path / "clone"), project.git("rev-parse", "HEAD").decode().strip()
    (tmp_path / "event").write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": head}}}))
    (tmp_path / "pforge").symlink_to(sys.prefix)
    files = {"GITHUB_EVENT_PATH": "event", "GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary"}
    runner = {
        **os.environ,
        **{name: str(tmp_path / file) for name, file in files.items()},
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_REPOSITORY": "city/tram",
        "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
        "GITHUB_SERVER_URL": f"http://127.0.0.1:{github.server_port}",
        "GITHUB_WORKSPACE": str(clone.root),
        "no_proxy": "*",
    }

    def step(number, **variables):
        assert variables.keys() <= STEPS[number]["env"].keys()
        command, options = ["bash", "-ec", STEPS[number]["run"]], {"capture_output": True, "text": True}
        return subprocess.run(command, cwd=clone.root, env={**runner, **variables}, **options)

    assert step(1, GITHUB_TOKEN="reads").returncode == 0
    assert clone.git("rev-list", "--count", "HEAD").strip() == b"2"
    fixed = step(2, PFORGE_TIME_LIMIT="60", PYTEST_ARGS="-k 'fee or fare'")
    assert (fixed.returncode, ",file=tram/fares.py,line=2::" in fixed.stdout) == (0, True), fixed.stderr
    assert all(words in (tmp_path / "summary").read_text() for words in ("```diff", "+ fee", "**Revert**"))
    job = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())["job"]
    refused = step(3, JOB=job, GITHUB_TOKEN="reads")
    assert (refused.returncode, "in the job's summary" in refused.stdout, github.reviews) == (1, True, [])
    for _ in range(2):
        step(3, JOB=job, GITHUB_TOKEN="writes")
    (review,) = github.reviews
    suggestion = "```suggestion\n    return zones * rate + fee\n```"
    assert (review["path"], review["commit_id"]) == ("/repos/city/tram/pulls/7/reviews", head)
    assert review["comments"] == [{"path": "tram/fares.py", "line": 2, "side": "RIGHT", "body": suggestion}]
    github.reviews, github.in_the_diff = [], False
    step(3, JOB=job, GITHUB_TOKEN="writes")
    assert [("comments" in one, "+ fee" in one["body"]) for one in github.reviews] == [(False, True)]
    assert clone.read() == BROKEN


def run_step(number, project, temporary, **variables):
    files = {name: str(temporary / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    given = {**os.environ, **files, "RUNNER_TEMP": str(temporary), "GITHUB_WORKSPACE": str(project.root), **variables}
    subprocess.run(["bash", "-ec", STEPS[number]["run"]], cwd=project.root, env=given, check=True)


def test_a_private_repository_is_deepened_with_a_token_that_is_stored_nowhere(project, github, tmp_path):
    project.commit().git("clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "clone")
    clone, server = Project(tmp_path / "clone"), f"http://127.0.0.1:{github.server_port}"
    clone.git("remote", "set-url", "origin", f"{server}/city/tram")
    (tmp_path / "pforge").symlink_to(sys.prefix)
    before = clone.read(".git/config")
    run_step(1, clone, tmp_path, GITHUB_TOKEN="reads", GITHUB_SERVER_URL=server, no_proxy="*")
    assert base64.b64decode(github.logins[0].split()[1]) == b"x-access-token:reads"
    assert clone.read(".git/config") == before


def test_the_tests_cannot_read_what_the_checkout_has_stored_and_later_steps_can(project, tmp_path):
    header = '[http "https://git.invalid/"]\n\textraheader = AUTHORIZATION: basic planted\n'
    stored = {
        ".git/config": project.commit().read(".git/config") + header,
        ".git/modules/maps/config": header,
        "../git-credentials-1f.config": header,
        "../5e-key": "planted",
    }
    project.write({**stored, ".git/modules/maps/HEAD": ""})
    project.git("config", "core.sshCommand", '"/usr/bin/ssh" -i "$RUNNER_TEMP/5e-key"')
    paths = [project.root / name for name in stored]
    before = [path.read_bytes() for path in paths]
    project.code(
        "", f"def test_it():\n    assert not [one for one in {list(map(str, paths))} if 'planted' in open(one).read()]"
    )
    (tmp_path / "pforge").symlink_to(sys.prefix)
    run_step(2, project, tmp_path, PFORGE_SANDBOX="audit")
    assert "status=green" in (tmp_path / "GITHUB_OUTPUT").read_text()
    assert [path.read_bytes() for path in paths] == before


def test_the_install_takes_nothing_from_the_projects_settings(project, tmp_path):
    """The Action's folder holds a small package in place of pForge, and uv's wheel starts the uv that is here."""
    action = Project(tmp_path / "action").write(package("pforge", 'dependencies = ["zoning"]'))
    (wheels := tmp_path / "wheels").mkdir()
    (temporary := tmp_path / "temporary").mkdir()
    starter = f"import os, sys\ndef main():\n    os.execv({find_uv_bin()!r}, sys.argv)"
    write_wheel(
        wheels, "uv", "1", {"uv.py": starter, "uv-1.dist-info/entry_points.txt": "[console_scripts]\nuv=uv:main"}
    )
    for version in "12":
        write_wheel(wheels, "zoning", version, {"zoning.origin": version})
    settings = '[tool.uv]\noverride-dependencies = ["zoning==1"]'
    project.write({"pyproject.toml": settings, "pins.txt": "zoning<2", "venv.py": "raise SystemExit(1)"})
    index = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "UV_FIND_LINKS": str(wheels)}
    run_step(
        0, project, temporary, **index, GITHUB_ACTION_PATH=str(action.root), UV_CONSTRAINT=f"{project.root}/pins.txt"
    )
    assert origins(temporary / "pforge/bin/python") == {"pforge": "folder", "zoning": "2"}
