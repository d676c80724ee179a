"""Projects without an environment, or with a broken one. uv is real, and its index is a folder."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

from pforge.recovery.managed_environment import managed_python
from pforge.recovery.rebuild import READY
from support import BROKEN, CONFIG, MENDED, TESTS, added

USES = "import zoning\n\n\ndef zone(stop):\n    return zoning.zone_of(stop)\n"
ZONES = "from tram.zones import zone\n\n\ndef test_zone():\n    assert (zone('Quay'), zone('Harbour')) == (4, 7)\n"
BACKEND = """
    import pathlib, zipfile

    def build_editable(folder, *_, **__):
        pathlib.Path("src/tram/stamp.py").write_text("STAMP = 7")
        files = {
            "tram.pth": str(pathlib.Path("src").resolve()),
            "tram-1.dist-info/METADATA": "Metadata-Version: 2.1\\nName: tram\\nVersion: 1\\nRequires-Dist: zoning<2\\n",
            "tram-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
            "tram-1.dist-info/RECORD": "",
        }
        with zipfile.ZipFile(f"{folder}/tram-1-py3-none-any.whl", "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
        return "tram-1-py3-none-any.whl"
"""


@pytest.fixture(autouse=True)
def with_index(index, monkeypatch):
    for name, value in index.items():
        monkeypatch.setenv(name, value)


def declaring(project, requirement="zoning<2"):
    settings = CONFIG.replace('version = "1"', f'version = "1"\ndependencies = ["{requirement}"]')
    return project.write({"pyproject.toml": settings, "tram/zones.py": USES, "tests/test_zones.py": ZONES})


def install(project, *packages):
    subprocess.run([find_uv_bin(), "-q", "venv", "--allow-existing", "--no-project"], cwd=project.root, check=True)
    subprocess.run([find_uv_bin(), "-q", "pip", "install", "-p", ".venv", *packages], cwd=project.root, check=True)
    return project


def test_a_fresh_clone_is_mended_at_its_locked_versions_and_left_as_it_was(project):
    lock = '[[package]]\nname = "zoning"\nversion = "1.0"\nsource = { registry = "wheels" }\n'
    before = declaring(project, "zoning").write({"uv.lock": lock}).contents()
    result = project.fix()
    assert (result.status, result.passed, project.contents()) == ("fixed", 3, before)
    assert "one of pForge's own" in result.notes[0]
    (managed_python(project.root).parents[2] / READY).write_bytes(b"")
    assert project.json("verify", result.job)[1]["holds"]


def test_a_project_is_built_from_a_copy_and_the_tests_get_what_the_build_makes(project, level):
    settings = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    project.write({"tram/fares.py": None, "tram/__init__.py": None, "pyproject.toml": settings, "backend.py": BACKEND})
    (project.root / "tram").rmdir()
    project.write({"src/tram/__init__.py": "from tram.stamp import STAMP\n", "src/tram/fares.py": BROKEN})
    before = project.write({"src/tram/zones.py": USES, "tests/test_zones.py": ZONES}).contents()
    result = project.fix()
    assert (result.status, result.passed, project.contents()) == ("fixed", 3, before)


def test_without_an_index_the_packages_that_are_there_stand_in(project):
    project.write({"requirements.txt": "nowhere-to-be-had\n"})
    result = project.fix()
    assert (result.status, "cannot be installed" in result.notes[0], "stand in" in result.notes[0]) == (
        "fixed",
        True,
        True,
    )


def test_an_undeclared_import_is_reported_and_never_installed(project):
    install(project.write({"tests/test_fares.py": "import zoning\n" + TESTS}), "pytest")
    assert "imports `zoning`" in project.fix().message
    code, found = project.json("doctor", "--apply")
    assert (code, found["applied"], [one["check"] for one in found["problems"]]) == (1, [], ["import"])


def test_the_users_environment_changes_only_with_apply(project):
    install(declaring(project), "pytest", "zoning==2.0")
    result = project.fix()
    assert (result.status, result.message) == ("blocked", "zoning is 2.0, and pyproject.toml asks for zoning<2.")
    done = project.run("doctor")
    assert (done.returncode, "zoning is 2.0" in done.stdout, "pforge doctor --apply" in done.stdout) == (1, True, True)
    assert list(project.root.glob(".venv/lib/*/*/zoning-2.0*"))
    assert project.json("doctor", "--apply")[1]["applied"] == ["pkg_resolve"]
    assert added(project.fix()) == ["return zones * rate + fee"]


def test_doctor_makes_an_environment_and_renews_the_lock(project):
    declaring(project, "zoning>=2")
    subprocess.run([find_uv_bin(), "-q", "lock"], cwd=project.root, check=True)
    assert declaring(project).json("doctor")[1]["python"] is None
    code, found = project.json("doctor", "--apply")
    assert (code, found["applied"]) == (0, ["env_create", "env_relock", "pkg_resolve"])
    assert "zoning-1.0" in project.read("uv.lock")


def test_an_upgrade_is_named_and_the_code_follows_it(project):
    install(declaring(project, "zoning").write({"tram/fares.py": MENDED}), "pytest", "zoning==1.0")
    assert project.fix().status == "green"
    result = install(project, "zoning==2.0").fix()
    assert (added(result), [file.path for file in result.files]) == (
        ["return zoning.zone_for(stop)"],
        ["tram/zones.py"],
    )
    assert result.notes[0].startswith("zoning 2.0 is behind the failure: it was 1.0 when the suite was last green.")


def test_a_package_that_only_a_fallback_imports_is_not_blamed(project):
    fallback = "try:\n    import json\nexcept ImportError:\n    import yaml\n"
    project.write({"tram/fares.py": fallback + BROKEN, "requirements.txt": "pyyaml==3.10\n"})
    assert project.fix(python=sys.executable).status == "fixed"


def test_a_tool_of_the_tests_at_another_version_does_not_stand_in_the_way(project):
    tests = "def test_it():\n    with pytest.raises(ValueError):\n        check(-1)\n    check(0), check(4)\n"
    project.code("def check(zone):\n    if zone > 0:\n        raise ValueError\n", tests)
    result = project.write({"requirements-test.txt": "pytest<7.1\ncoverall-of-nobody\n"}).fix(python=sys.executable)
    assert (result.is_whole, result.notes) == (True, [])
