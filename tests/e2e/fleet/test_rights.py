"""Who may do what."""

import pickle
import time
from unittest import mock

import pytest

from fleets import CELERY, logged
from pforge.agents.base_agent import seal
from pforge.fleet.roots import is_allowed
from pforge.fleet.settings import FleetSettings
from pforge.messaging import amp
from pforge.messaging.capabilities import LIFETIME_SECONDS, Authority
from pforge.messaging.subscriptions import subscribers
from pforge.orchestrator.journal import Journal
from pforge.tasks.base.publishing import send
from support import BASE, Project, gated, wait_for

ROOTS = ["https://git.invalid/team", "git@git.invalid:team/", "https://other.invalid"]


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://git.invalid/team/shop.git", True),
        ("https://git.invalid/team.git", True),
        ("git@git.invalid:team/shop", True),
        ("https://git.invalid/team-secrets/shop", False),
        ("https://git.invalid/team/../rival/shop", False),
        ("https://git.invalid/team/%2e%2e/rival", False),
        ("https://other.invalid.example/shop", False),
        ("https://other.invalid:8/shop", False),
        ("file:///etc", False),
        ("ext::sh -c id", False),
    ],
)
def test_a_url_must_lie_under_a_prefix(url, allowed):
    assert is_allowed(url, ROOTS) == allowed


@pytest.mark.parametrize("typed", ["/a,/b c,https://h/x", "/a:/b c/:https://h/x", " /a ,\n/b c, https://h/x,"])
def test_roots_may_be_separated_as_people_type_them(typed):
    assert FleetSettings(allowed_roots=typed).allowed_roots == ["/a", "/b c", "https://h/x"]


def test_a_worker_opens_only_what_lies_under_its_folder(fleet, tmp_path):
    outside = Project(tmp_path / "inside-not").write(BASE).commit()
    inside = Project(tmp_path / "inside").write({"own/tests/test_it.py": "def test_it():\n    pass\n"}).root
    (inside / "link").symlink_to(outside.root)
    fleet.worker(processes=1, cwd=inside, PFORGE_ALLOWED_ROOTS="")
    for way in (
        outside.root,
        inside / "link",
        inside / ".." / outside.root.name,
        "link/tests",
        f"file://{inside}/link",
    ):
        assert "outside the allowed roots" in fleet.fix(way)
    assert "credentials" in fleet.fix("https://me:hunter22@git.invalid/shop")
    assert fleet.fix("own")["status"] == "green"
    (tmp_path / "pyproject.toml").touch()  # now the project around that folder is outside
    assert "outside the allowed roots" in fleet.fix("own")


def test_forged_expired_and_pickled_messages_are_refused_and_harm_no_job(fleet, project, tmp_path):
    class Explosive:
        def __reduce__(self):
            return open, (str(tmp_path / "exploded"), "w")

    worker, gate = fleet.worker(), gated(project)
    job = fleet.call(project.root)
    wait_for(lambda: fleet.state(job).environment)
    ending = [amp.JobEnded(reason="green")]
    with mock.patch("time.time", return_value=time.time() - LIFETIME_SECONDS - 9):
        expired = seal(Authority(fleet.hub.signing_key()), job, "planner", "old", ending)
    for envelope in [*seal(Authority(b"guess"), job, "planner", "any", ending), *expired]:
        send(fleet.app, *subscribers("JOB.ENDED"), envelope)
    with fleet.app.producer_or_acquire() as producer:
        body = {"content_type": "application/x-python-serialize", "content_encoding": "binary"}
        headers = {"task": "pforge.fix", "id": "pickled"}
        producer.publish(pickle.dumps(Explosive()), routing_key="recovery", headers=headers, **body)
    wait_for(lambda: all(words in worker.said() for words in ("is forged", "has expired", "untrusted content")))
    wait_for(lambda: [job in line for line in logged(worker, "message_refused")] == [True, True])
    gate.touch()
    assert (fleet.result(job)["status"], (tmp_path / "exploded").exists()) == ("fixed", False)


def test_a_job_whose_messages_no_key_fits_ends_with_that_reason(fleet, project):
    first = fleet.worker("recovery", processes=1, PFORGE_SIGNING_KEY="the old key")
    job = fleet.call(project.root)
    wait_for(lambda: fleet.state(job).environment)
    rival = fleet.worker(processes=1, wait=False)
    assert (rival.wait(60), "signs with another key" in rival.said()) == (2, True)
    first.terminate()
    first.wait()
    fleet.worker(processes=1)
    assert "forged" in fleet.result(job)["message"]
    assert Journal(fleet.hub.store).state(job).activations["observer"] == 0


def test_code_under_test_sees_neither_the_broker_nor_a_key(fleet, project, level):
    """Nor does asking for them help."""
    variables = {
        "PFORGE_SIGNING_KEY": "a key of ours",
        "PFORGE_SANDBOX": level,
        "QUEUE": fleet.url,
        "FLOWER_BASIC_AUTH": "a:login",
    }
    worker = fleet.spawn(
        [*CELERY, "-b", fleet.url, "worker", "-c1", "-n", "plain@here"], **variables, PFORGE_BROKER_URL=""
    )
    worker.name = "plain@here"
    fleet.joined(worker)
    tests = f"""
        import os, socket

        def test_variables():
            for secret in (":{fleet.port}", "a key of ours", "a:login"):
                assert secret not in str(dict(os.environ))

        def test_port():
            with pytest.raises(OSError):
                socket.create_connection(("127.0.0.1", {fleet.port}))
    """
    project.code("", tests).configure('pass-env = ["PFORGE_SIGNING_KEY", "CELERY_BROKER_URL", "QUEUE"]')
    result = fleet.fix(project.root)
    assert (result["status"], result["tests"], result["sandbox"]) == ("green", 2, level)
