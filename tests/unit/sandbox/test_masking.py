"""Which values of an env file an engine's answer loses, and that an engine gets them back."""

import base64
import json

import pytest

from pforge.errors import PForgeError
from pforge.records.redaction import redact
from pforge.sandbox.masking import SecretMask
from pforge.snapshots.snapshot import take_snapshot
from pforge.snapshots.text_edits import unmasked
from pforge.storage.blobs import BlobFolder

LONG = "Zq8" + "wert0yuiop" * 4 + "End"
ENV = f"""\
# a comment
export DB_PASSWORD='plum 4817\\tart' # another
PIN_PASS=s3cr
STRIPE={LONG}
DATABASE_URL=postgres://me:fig%409034@db/shop
KEY="first-line-1
second-line-2"
POSTGRES_PASSWORD=tram
RESULT_KEY=xpassed
MODE=production
HOST=127.0.0.1
RATES=tram/fares.py.csv
AUTH_ENABLED=true
"""


@pytest.fixture(params=["utf-8", "utf-8-sig", "utf-16"])
def mask(request, project, tmp_path):
    project.write({".env": ENV.replace("\n", "\r\n").encode(request.param)})
    blobs = BlobFolder(tmp_path / "blobs")
    return SecretMask(take_snapshot(project.root, blobs, None, blobs.put), project.root, blobs.find, blobs.path)


def test_secrets_are_covered_in_every_form_and_come_back(mask):
    shown = {
        "as plum 4817\\tart!": "as [redacted]!",
        repr("plum 4817\\tart"): "'[redacted]'",
        "?q=plum+4817%5Ctart": "?q=[redacted]",
        "s3cr, but not s3crets": "[redacted], but not s3crets",
        f"'{LONG[:12]}...{LONG[-13:]}'": "'[redacted]...[redacted]'",
        f"{LONG[:30]} instead of 1": "[redacted] instead of 1",
        "refused: fig@9034": "refused: [redacted]",
        "- second-line-2": "- [redacted]",
        "Login(password=swordfish, user=me)": "Login(password=[redacted], user=me)",
        "tests/test_a.py::test_b[s3cr]#0": "tests/test_a.py::test_b[[redacted]]#0",
    }
    covered = mask.covered(list(shown))
    assert list(map(redact, covered)) == list(shown.values())
    assert json.loads(mask.unmasked(json.dumps(covered))) == list(shown)


def test_settings_paths_and_source_stay(mask):
    answer = {"status": "xpassed", "path": "tram/fares.py", "message": "true: production at 127.0.0.1, password=zones"}
    assert mask.covered(answer) == answer


def test_an_edit_that_would_write_a_secret_is_dropped(mask):
    honest, leaky = ({"edits": [{"data": base64.b64encode(text.encode()).decode()}]} for text in ("tram", repr(LONG)))
    assert mask.covered({"survivors": [leaky, honest]}) == {"survivors": [honest]}


def test_a_models_edit_gets_back_what_was_masked_or_is_refused():
    source = 'a = 1\nlogin(password="hunter22", tries=1)\napi_key = "abcdef"\n'
    seen = redact(source)
    assert unmasked(source, seen, seen.replace("=1)", "=2)")) == (source, source.replace("=1)", "=2)"))
    assert unmasked(source, seen, seen.rpartition("api_key")[0]) == (source, source.rpartition("api_key")[0])
    with pytest.raises(PForgeError, match="not shown"):
        unmasked(source, "a = 1\n", 'password = "[redacted]"\n')
