"""What a migration writes, given two versions of a small library."""

import pytest

from pforge.engine.code.source import Source
from pforge.engine.process import forks
from pforge.engine.protocol.outcomes import Failure
from pforge.engine.strategies.edit_context import joined
from pforge.engine.updates.upgrades.migration import planned
from pforge.engine.updates.upgrades.plan import Versions

PATIENCE = 60  # seconds
KEPT = "class Zone: ...\ndef rate(stop):\n    return len(stop)\n"
PREVIOUS = f"import json\n{KEPT}Area = Zone\ndef price(stop):\n    return len(stop)\ndef plan(stops=()): ...\n"
INSTALLED = f"{KEPT}def plan(stop=None, fast=False): ...\ndef Areas(): ...\n"
OPTIONAL = "try:\n    import zoning\nexcept ImportError:\n    pass\nelse:\n    KIND = zoning.{}\n"
TRIED = "try:\n    import zoning\n    KIND = zoning.{}\nexcept ImportError:\n    KIND = None\n"


@pytest.fixture
def migrated(tmp_path, monkeypatch):
    for name, code in {"previous": PREVIOUS, "installed": INSTALLED}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "zoning.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path / "installed")

    def migrated(text):
        source, failure = Source("shop.py", text.encode()), Failure("AttributeError", library="zoning")
        previous = {"name": "zoning 1.5", "folder": str(tmp_path / "previous")}
        plan = planned([source], failure, Versions(forks.now() + PATIENCE, previous))
        pieces = [piece[1:] for piece in plan.pieces()]
        return source.replaced(*joined(text, pieces)) if pieces else text, plan.doubts

    return migrated


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import zoning as z\nz.Area()\n", "import zoning as z\nz.Zone()\n"),
        ("from zoning import price\nprice('a')\n", "from zoning import rate\nrate('a')\n"),
        ("from zoning import json as _json\n_json.loads\n", "import json as _json\n_json.loads\n"),
        ("from zoning import json, rate\nrate(json)\n", "import json\nfrom zoning import rate\nrate(json)\n"),
        (OPTIONAL.format("Area"), OPTIONAL.format("Zone")),
        (TRIED.format("Area"), TRIED.format("Zone")),
    ],
    ids=["alias", "same code", "passed-on module", "among other names", "optional library", "within the try"],
)
def test_a_use_follows_the_evidence(migrated, before, after):
    assert migrated(before) == (after, [])


@pytest.mark.parametrize(
    "text",
    [
        "import zoning\ntry:\n    KIND = zoning.Area\nexcept AttributeError:\n    KIND = int\n",
        "try:\n    from zoning import Area\nexcept ImportError:\n    Area = int\nArea()\n",
        "import zoning\nKIND = zoning.Area if hasattr(zoning, 'Area') else int\n",
        "import zoning\ndef kind(zoning):\n    return zoning.Area\n",
    ],
    ids=["caught attribute", "caught import", "hasattr", "shadowed"],
)
def test_code_that_needs_no_change_gets_none(migrated, text):
    assert migrated(text) == (text, [])
