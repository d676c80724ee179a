"""The steps of action.yml, on a shallow clone and against a stand-in for GitHub."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from support import BROKEN, MENDED, Project

STEPS = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())["runs"]["steps"]


class Reviews(BaseHTTPRequestHandler):
    def do_GET(self):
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
        server.reviews, server.in_the_diff = [], True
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
        "no_proxy": "*",
    }

    def step(number, **variables):
        assert variables.keys() <= STEPS[number]["env"].keys()
        command, options = ["bash", "-ec", STEPS[number]["run"]], {"capture_output": True, "text": True}
        return subprocess.run(command, cwd=clone.root, env={**runner, **variables}, **options)

    fixed = step(1, PFORGE_TIME_LIMIT="60", PYTEST_ARGS="-k 'fee or fare'")
    assert (fixed.returncode, ",file=tram/fares.py,line=2::" in fixed.stdout) == (0, True), fixed.stderr
    assert all(words in (tmp_path / "summary").read_text() for words in ("```diff", "+ fee", "**Revert**"))
    job = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())["job"]
    refused = step(2, JOB=job, GITHUB_TOKEN="reads")
    assert (refused.returncode, "in the job's summary" in refused.stdout, github.reviews) == (1, True, [])
    for _ in range(2):
        step(2, JOB=job, GITHUB_TOKEN="writes")
    (review,) = github.reviews
    suggestion = "```suggestion\n    return zones * rate + fee\n```"
    assert (review["path"], review["commit_id"]) == ("/repos/city/tram/pulls/7/reviews", head)
    assert review["comments"] == [{"path": "tram/fares.py", "line": 2, "side": "RIGHT", "body": suggestion}]
    github.reviews, github.in_the_diff = [], False
    step(2, JOB=job, GITHUB_TOKEN="writes")
    assert [("comments" in one, "+ fee" in one["body"]) for one in github.reviews] == [(False, True)]
    assert clone.read() == BROKEN
