"""The environments that other tools keep outside the project."""

import base64
import hashlib

import pytest

from pforge.recovery.interpreter import find_python

PLACES = {
    "poetry": "cache/pypoetry/virtualenvs/tram-{key}-py3.12",
    "hatch": "data/hatch/env/virtual/tram/{key}/hatch-test.py3.12",
    "pipenv": "data/virtualenvs/project-x1",
    "pdm": "elsewhere/pdm",
    "uv": "elsewhere/uv",
}


@pytest.mark.parametrize("tool", PLACES)
def test_it_is_found_for_its_own_project_alone(project, tmp_path, monkeypatch, tool):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    key = base64.urlsafe_b64encode(hashlib.sha256(bytes(project.root)).digest()).decode()[:8]
    (folder := tmp_path / PLACES[tool].format(key=key) / "bin").mkdir(parents=True)
    for program in ("python", "pytest"):
        (folder / program).touch(0o755)
    if tool == "pipenv":
        (folder.parent / ".project").write_text(str(project.root))
    elif tool == "pdm":
        project.write({".pdm-python": f"{folder}/python\n"})
    assert find_python(tmp_path / "other", None) is None
    if tool == "uv":
        monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(folder.parent))
    assert find_python(project.root, None) == str(folder / "python")
