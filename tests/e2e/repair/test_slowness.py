"""A test that takes long counts as failing only if it is shown never to end."""

import pytest

from support import MENDED, ONE_WAVE

ENDLESS = {
    "stuck": "n, out = 3, []\n    while n > 0:\n        out.append(len(out))",
    "receding": "n = 0\n    while n < 9:\n        n -= 1",
    "cycling": "node = a = [0]\n    a[0] = [a]\n    while node:\n        node = node[0]",
    "no way out": "while True:\n        pass",
    "generator": "def parts():\n        it = iter('')\n        while True:\n            part = list(it)\n"
    "            if part is None:\n                return\n            yield 0\n    sum(parts())",
    "deadlock": "lock = threading.Lock()\n    lock.acquire()\n    lock.acquire()",
}
SLOW = {
    "sleeping": "time.sleep(600)",
    "polling": "while not os.path.exists('ready'):\n        time.sleep(0.001)",
    "counting": "n = 0\n    while n < 10**12:\n        n += 1",
    "flag": "n, done = 0, False\n    while not done:\n        n += 1\n        done = n > 10**12",
    "hidden state": "box = [0]\n    def is_done():\n        box[0] += 1\n        return box[0] > 10**12\n"
    "    while not is_done():\n        pass",
    "searching": "n = 1\n    while n > 0:\n        n += 1\n        if n * n % 10**13 == 5:\n            break",
}


def with_body(project, body):
    source = f"import os, threading, time\ndef work():\n    {body}\n    return 1\n"
    return project.code(source, "def test_it():\n    assert work()\n").configure("test-timeout = 1")


@pytest.mark.parametrize("body", ENDLESS.values(), ids=ENDLESS)
def test_an_endless_test_fails(project, body):
    _, result = with_body(project, body).configure("test-timeout = 1\n" + ONE_WAVE).json("locate")
    assert [test["error"] for test in result["failing"]] == ["it never ends"]


@pytest.mark.parametrize("body", SLOW.values(), ids=SLOW)
def test_a_test_that_may_yet_end_blocks(project, body):
    result = with_body(project, body).fix()
    assert (result.status, "`test-timeout`" in result.remedy) == ("blocked", True)


def test_a_loop_that_fills_memory_is_caught_before_the_limit(project):
    body = "n, out = 3, []\n    while n > 0:\n        out.append('x' * 999 * n)"
    with_body(project, body).configure("memory-limit = 1000\ntest-timeout = 60\n" + ONE_WAVE)
    assert [test["error"] for test in project.json("locate")[1]["failing"]] == ["it never ends"]


@pytest.mark.parametrize(("source", "status"), [(MENDED, "green"), (None, "fixed")])
def test_a_slow_test_is_waited_for(project, monkeypatch, source, status):
    monkeypatch.setattr("pforge.validation.observing.patience", lambda _settings: 1.5)
    monkeypatch.setattr("pforge.validation.patch_check.patience", lambda _settings: 1.5)
    slow = "import time\ndef test_waits():\n    time.sleep(3)\n"
    result = project.write({"tests/test_a.py": slow, "tram/fares.py": source or project.read()}).fix()
    assert (result.status, result.failing) == (status, [])
