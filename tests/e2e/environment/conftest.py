import os

import pytest

from wheels import Index


@pytest.fixture
def public(index, tmp_path, monkeypatch):
    """It stands in for the public index. The user's home is empty, and pytest comes from a folder."""
    for name in [name for name in os.environ if name.startswith(("UV_", "POETRY_", "PDM_", "NETRC", "XDG_CONFIG"))]:
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    with Index(tmp_path / "public") as server:
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)
        for name in ("UV_FIND_LINKS", "UV_PYTHON"):
            monkeypatch.setenv(name, index[name])
        yield server


@pytest.fixture
def private(tmp_path):
    with Index(tmp_path / "private") as server:
        yield server
