"""What a project declares, in each way of declaring it, and what is wrong with an environment for it."""

import textwrap

import pytest

from pforge.errors import PForgeError
from pforge.recovery.declared_dependencies import Files
from pforge.recovery.diagnosis import Prerequisites, Stock
from pforge.recovery.inventory import packages_on

PROJECT = '[project]\nname = "tram"\n'
WAYS = {
    "dependencies": {"pyproject.toml": PROJECT + 'dependencies = ["Zoning>=2", "old; python_version < \'3\'"]'},
    "an extra of an extra": {
        "pyproject.toml": PROJECT
        + '[project.optional-dependencies]\ntest = ["tram[maps]"]\nmaps = ["zoning>=2"]\nx=["y"]'
    },
    "a group in a group": {
        "pyproject.toml": '[dependency-groups]\ntests = [{include-group="a"}]\na = ["zoning>=2", {include-group="a"}]'
    },
    "poetry": {
        "pyproject.toml": """
            [tool.poetry]
            package-mode = false
            dependencies = {python = "^3.9", extra = {version = "*", optional = true}}
            group.test.dependencies.zoning = "^2.0"
        """
    },
    "setup.cfg": {"setup.cfg": "[metadata]\nname = tram\n[options]\ninstall_requires =\n  zoning>=2  # maps\n"},
    "included files": {
        "requirements/test.txt": "-r base.txt\n-e .\n",
        "requirements/base.txt": "-r test.txt\nzoning==2.0 \\\n    --hash=sha256:00\n",
    },
    "a file from PowerShell": {"requirements.txt": "# maps\r\nzoning>=2\r\n".encode("utf-16")},
    "pdm": {"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["zoning>=2", "-e ./here"]\nlint = ["y"]'},
    "pipenv": {"Pipfile": '[dev-packages]\nzoning = ">=2"'},
    "tox": {"tox.ini": "[testenv]\ndeps =\n  zoning>=2  # maps\n  py38,old: y\n  {[base]deps}\n"},
    "tox's file": {"tox.ini": "[testenv]\ndeps = -r{toxinidir}/ci/needs.txt", "ci/needs.txt": "zoning>=2"},
    "tox's extra": {
        "pyproject.toml": PROJECT + 'optional-dependencies = {maps = ["zoning>=2"], x = ["y"]}',
        "tox.toml": '[env_run_base]\nextras = ["maps"]',
    },
    "hatch": {
        "pyproject.toml": """
            [tool.hatch.envs]
            default.dependencies = ["zoning>=2"]
            test.extra-dependencies = ["pytest"]
            lint.dependencies = ["y"]
        """
    },
    "no tox beside a declared pytest": {"requirements.txt": "pytest\nzoning>=2", "tox.ini": "[testenv]\ndeps = y"},
    "required plugins": {"pytest.ini": "[pytest]\nrequired_plugins = zoning>=2"},
    "a hidden pytest.toml": {".pytest.toml": '[pytest]\nrequired_plugins = ["zoning>=2"]'},
}


def problems(files, python="3.11.4", requires=None, **packages):
    data = {path: one if isinstance(one, bytes) else textwrap.dedent(one).encode() for path, one in files.items()}
    stock = Stock(python, {"pytest": "8.0", **packages}, lambda name: (requires or {}).get(name, []))
    return Prerequisites(Files(data.get)).problems(stock)


@pytest.mark.parametrize("way", WAYS)
def test_a_declared_version_is_checked(way):
    assert problems(WAYS[way], zoning="2.0") == []
    assert [one.cause.partition(",")[0] for one in problems(WAYS[way], zoning="1.0")] == ["zoning is 1.0"]
    assert [(one.package, one.remedy) for one in problems(WAYS[way])] == [("zoning", "pkg_resolve")]


def test_what_a_dependency_needs_is_checked_with_its_extras():
    files, requires = {"requirements.txt": "zoning[fast]"}, {"zoning": ["a>1; extra == 'fast'", "b; extra == 'slow'"]}
    (problem,) = problems(files, requires=requires, zoning="2.0", a="1")
    assert problem.cause == "a is 1, and zoning 2.0 asks for a>1."


@pytest.mark.parametrize(
    "text", [PROJECT + 'requires-python = ">=3.12"', '[tool.poetry.dependencies]\npython = "^3.12"']
)
def test_the_interpreter_is_checked(text):
    assert [one.check for one in problems({"pyproject.toml": text})] == ["interpreter"]
    assert problems({"pyproject.toml": text}, python="3.13.0rc1") == []


def test_a_plugin_is_installed_only_if_it_is_declared():
    settings = "[tool.pytest.ini_options]\naddopts = ['-q', '--cov=tram']\n"
    declared = "[dependency-groups]\nci = ['pytest-cov>3']"
    found = [problems({"pyproject.toml": text})[0] for text in (settings, settings + declared)]
    assert [(one.remedy, one.requirement) for one in found] == [(None, ""), ("pkg_resolve", "pytest-cov>3")]
    assert problems({"pyproject.toml": settings, "pytest.ini": ""}) == []


@pytest.mark.parametrize(
    ("lock", "key"), [("uv.lock", "package"), ("poetry.lock", "package"), ("pylock.toml", "packages")]
)
def test_a_lock_that_lacks_a_declared_version_is_stale(lock, key):
    def found(version):
        return problems(
            {**WAYS["dependencies"], lock: f'[[{key}]]\nname = "zoning"\nversion = "{version}"'}, zoning="2"
        )

    assert (found("2.1"), [one.remedy for one in found("1.0")]) == ([], ["env_relock"])


@pytest.mark.filterwarnings("ignore:Implicit None")
def test_what_a_broken_install_has_left_is_no_package(tmp_path):
    for name in ("empty", "nameless", "whole"):
        (tmp_path / f"{name}-1.dist-info").mkdir()
    (tmp_path / "nameless-1.dist-info/METADATA").write_text("Version: 1")
    (tmp_path / "whole-1.dist-info/METADATA").write_text("Name: Whole")
    assert list(packages_on([str(tmp_path)])) == ["whole"]


def test_a_bad_requirement_is_named():
    with pytest.raises(PForgeError, match="'zoning=>2', which is not a requirement"):
        problems({"pyproject.toml": PROJECT + 'dependencies = ["zoning=>2"]'})
