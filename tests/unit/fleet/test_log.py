import json
import logging

import pytest

from pforge.errors import PForgeError
from pforge.fleet import log
from pforge.fleet.settings import check_webhook, load_fleet_settings

ODD = "/srv/shop\n2026-01-01 INFO job_ended \x1b[2J https://me:hunter22@git.invalid"


def test_a_callers_text_stays_on_its_line_and_loses_its_secrets(caplog):
    log.warning("call_failed", ODD, job="two words", jobs=["a", "b"], attempt=2)
    text, data = (log.Formatter(form).format(caplog.records[0]) for form in ("text", "json"))
    assert 'WARNING call_failed job="two words" jobs=a,b attempt=2 /srv/shop\\n2026' in text
    assert not any(part in line for line in (text, data) for part in ("\n", "\x1b", "hunter22"))
    assert {"level": "warning", "event": "call_failed", "job": "two words"}.items() <= json.loads(data).items()


def test_a_traceback_of_celerys_is_indented_or_in_one_json_line(caplog):
    logging.getLogger("celery.worker").error("Lost", exc_info=ValueError(ODD))
    text, data = (log.Formatter(form).format(caplog.records[0]) for form in ("text", "json"))
    assert [line[:4] for line in text.split("\n")[1:]] == ["    "] * 2
    assert (json.loads(data)["event"], "ValueError" in json.loads(data)["traceback"]) == ("celery.worker", True)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"IDLE_SECONDS": "-1"}, "PFORGE_IDLE_SECONDS cannot be"),
        ({"LOG_LEVEL": "loud"}, "PFORGE_LOG_LEVEL cannot be 'loud'"),
        ({"WEBHOOK_URL": "hooks.invalid/hunter22"}, "PFORGE_WEBHOOK_URL is not a URL"),
        ({"WEBHOOK_URL": "https://hooks.invalid:hunter22/"}, "PFORGE_WEBHOOK_URL is not a URL"),
        ({"WEBHOOK_URL": "https://hooks.invalid/hunter22"}, "needs a PFORGE_WEBHOOK_SECRET"),
        ({"WEBHOOK_URL": "https://hooks.invalid", "WEBHOOK_SECRET": "hunter22"}, "16 characters or more"),
    ],
)
def test_a_bad_variable_is_named_without_its_secret(monkeypatch, variables, words):
    for name, value in variables.items():
        monkeypatch.setenv(f"PFORGE_{name}", value)
    with pytest.raises(PForgeError, match=words) as raised:
        check_webhook(load_fleet_settings())
    assert "hunter22" not in str(raised.value)
