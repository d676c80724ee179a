"""The previous version of a library names the successors, and says what the code did."""

import sys
import sysconfig
import venv
import zipfile

import pytest

from support import CONFIG, added
from wheels import Index, write_wheel

OLDEST = "def zone_of(stop):\n    return len(stop)\n\nRATE = 2\n"
PREVIOUS = """
import warnings

def zone_for(stop):
    return len(stop)

def zone_of(stop):
    warnings.warn("This goes away.", DeprecationWarning)
    return zone_for(stop)

RATE = 2
"""
INSTALLED = "def zone_near(stop):\n    return 4\n\ndef zone_for(stop):\n    return len(stop)\n\nRATE = {}\n"
SOURCE = "import zoning\nfrom zoning import zone_of\n\n\ndef fare(stop):\n    return zone_of(stop) * zoning.RATE\n"


@pytest.fixture
def upgrade(project, tmp_path, monkeypatch):
    """Gives the project an environment that has zoning 2.0, and an index that has the earlier versions."""

    def upgrade(requirement, rate=2, settings=""):
        library = project.root / f".venv/lib/python3.{sys.version_info.minor}/site-packages"
        zipfile.ZipFile(write_wheel(tmp_path, "zoning", "2.0", {"zoning.py": INSTALLED.format(rate)})).extractall(
            library
        )
        (library / "tools.pth").write_text(sysconfig.get_path("purelib"))
        declared = CONFIG.replace("\n\n", f'\ndependencies = ["{requirement}"]\n\n', 1) + f"[tool.pforge]\n{settings}"
        project.code(SOURCE, "def test_it():\n    assert fare('Mill') in (8, 12)\n")
        return project.write({"pyproject.toml": declared}).fix(python=str(project.root / ".venv/bin/python"))

    venv.create(project.root / ".venv", symlinks=True)
    with Index(tmp_path / "index") as upgrade.index:
        for version, code in {"1.0": OLDEST, "1.5": PREVIOUS}.items():
            write_wheel(upgrade.index.folder, "zoning", version, {"zoning.py": code})
        monkeypatch.delenv("UV_OFFLINE")
        monkeypatch.setenv("UV_DEFAULT_INDEX", upgrade.index.url)
        yield upgrade


def test_the_successor_comes_from_the_previous_version_and_the_oldest_keeps_working(upgrade):
    result = upgrade("zoning>=1.0")
    fallback = ["try:", "from zoning import zone_for as zone_of", "except ImportError:", "from zoning import zone_of"]
    assert (result.status, added(result)) == ("fixed", fallback)
    assert "1 call returns what it did with zoning 1.5" in result.confidence.reasons


def test_a_result_that_differs_from_the_previous_versions_is_a_doubt(upgrade):
    result = upgrade("zoning", rate=3)
    assert (result.status, "return zone_for(stop) * zoning.RATE" in added(result)) == ("plausible", True)
    assert result.doubts[0].endswith("fare() returned `8` with zoning 1.5, and returns `12` with the patch.")


def test_no_index_is_asked_for_a_package_that_the_project_does_not_name(upgrade):
    result = upgrade("pytest", settings="budgets = {planner = 2}")
    assert (result.fault, result.status, upgrade.index.asked) == ("upgrade", "unfixed", set())
