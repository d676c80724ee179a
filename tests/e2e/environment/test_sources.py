"""Each package comes from where the project's own tool would take it. uv is real, and so are two indexes."""

import json
import sys

import pytest

from pforge.records.environment import Recipe
from pforge.recovery import managed_environment
from pforge.recovery.declared_dependencies import Files
from pforge.recovery.rebuild import Environments
from pforge.sandbox.builds import Builds
from support import Project
from wheels import origins, package, write_wheel

PROJECT = '[project]\nname = "tram"\nversion = "1"\ndependencies = ["corp-maps", "tickets"]\n'
POETRY = '[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "in-house"\nurl = "PRIVATE"\n'
TIED = '[tool.poetry.dependencies]\ncorp-maps = {version = "*", source = "in-house"}\ntickets = "*"\n'
LOOSE = '[tool.poetry.dependencies]\ncorp-maps = "*"\ntickets = "*"\n'
POETRY_LOCK = """
    [[package]]
    name = "tickets"
    version = "1"
    [[package]]
    name = "corp-maps"
    version = "1"
    source = {type = "legacy", url = "PRIVATE", reference = "in-house"}
"""
PDM = PROJECT + '[[tool.pdm.source]]\nname = "in-house"\nurl = "PRIVATE"\n'
PIPFILE = """
    source = [{name = "pypi", url = "PUBLIC"}, {name = "in-house", url = "PRIVATE"}]
    packages = {corp-maps = {version = "*", index = "in-house"}, tickets = ">=1"}
"""
UV = '[[tool.uv.index]]\nname = "in-house"\nurl = "PRIVATE"\nexplicit = true\n[tool.uv.sources]\n'
UV += 'corp-maps = {index = "in-house"}\n'
NAMES = "corp-maps\ntickets\n"

# In each, corp-maps alone is the private index's, though both indexes have both packages.
TIED_WAYS = {
    "poetry, explicit": {"pyproject.toml": POETRY + 'priority = "explicit"\n' + TIED},
    "poetry, supplemental": {"pyproject.toml": POETRY + 'priority = "supplemental"\n' + TIED},
    "poetry, beside [project]": {"pyproject.toml": PROJECT + POETRY + 'priority = "explicit"\n' + TIED},
    "poetry, by its lock": {
        "pyproject.toml": POETRY + '[[tool.poetry.source]]\nname = "PyPI"\n' + LOOSE,
        "poetry.lock": POETRY_LOCK,
    },
    "pdm": {"pyproject.toml": PDM + 'include_packages = ["corp-*"]\nexclude_packages = ["*"]\n'},
    "pdm, excluding": {"pyproject.toml": PDM + 'exclude_packages = ["tick*"]\n'},
    "pipenv": {"Pipfile": PIPFILE},
    "pipenv, by its lock": {
        "Pipfile": PIPFILE.replace(', index = "in-house"', ""),
        "Pipfile.lock": json.dumps({"default": {"corp-maps": {"version": "==1", "index": "in-house"}}}),
    },
    "uv": {"pyproject.toml": PROJECT + UV},
    "uv, its older group": {
        "pyproject.toml": PROJECT.replace('"corp-maps", ', "") + '[tool.uv]\ndev-dependencies = ["corp-maps"]\n' + UV
    },
    "uv, by its lock": {
        "pyproject.toml": PROJECT,
        "uv.lock": """
            package = [
                {name = "corp-maps", version = "1", source = {registry = "PRIVATE"}},
                {name = "tickets", version = "1", source = {registry = "PUBLIC"}},
            ]
        """,
    },
}
# In each, the private index comes first. A name in capitals is a variable.
FIRST_WAYS = {
    "poetry": {"pyproject.toml": POETRY + '[[tool.poetry.source]]\nname = "PyPI"\n' + LOOSE},
    "pdm": {"pyproject.toml": PDM},
    "pdm's settings": {
        "pyproject.toml": PROJECT,
        "pdm.lock": "",
        "../home/.config/pdm/config.toml": '[pypi.in-house]\nurl = "PRIVATE"',
    },
    "an extra index": {"requirements.txt": "--extra-index-url PRIVATE\n" + NAMES},
    "the public one as an extra": {"requirements.txt": "-i PRIVATE\n--extra-index-url=PUBLIC\n" + NAMES},
    "a file of constraints": {
        "requirements.txt": "-c more/pins.txt\n" + NAMES,
        "more/pins.txt": "\ufeff--index-url ${WHERE}  # ours\r\n--extra-index-url PUBLIC\r\n",
        "WHERE": "PRIVATE",
    },
    "pip's variable": {"requirements.txt": NAMES, "PIP_EXTRA_INDEX_URL": "PRIVATE file:///no/such/folder"},
    "pip's file": {
        "pyproject.toml": PROJECT,
        "../home/.config/pip/pip.conf": "\ufeff[install]\r\nextra_index_url =\r\n  PRIVATE",
        "PIP_CONFIG_FILE": "",
    },
    "uv's variable": {"requirements.txt": NAMES, "UV_INDEX": "in-house=PRIVATE"},
}
ONLY_WAYS = {
    "poetry": {"pyproject.toml": POETRY + LOOSE},
    "pdm": {"pyproject.toml": PDM.replace("in-house", "pypi")},
    "pipenv": {"Pipfile": 'source = [{name = "ours", url = "PRIVATE"}]\npackages = {corp-maps = "*", tickets = "*"}'},
    "a requirements file": {"requirements.txt": "--index-url PRIVATE\n" + NAMES},
    "pip's variable": {"requirements.txt": NAMES, "PIP_INDEX_URL": "PRIVATE"},
    "pip's file": {
        "requirements.txt": NAMES,
        "pip.ini": "[global]\nindex-url=PRIVATE",
        "PIP_CONFIG_FILE": "ROOT/pip.ini",
    },
}
LOGINS = {
    "poetry's variables": {
        **TIED_WAYS["poetry, explicit"],
        "POETRY_HTTP_BASIC_IN_HOUSE_USERNAME": "ci",
        "POETRY_HTTP_BASIC_IN_HOUSE_PASSWORD": "p@ss/word",
    },
    "poetry's file": {
        **FIRST_WAYS["poetry"],
        "../home/.config/pypoetry/auth.toml": '[http-basic.in-house]\nusername = "ci"\npassword = "p@ss/word"',
    },
    "pdm's file": {**TIED_WAYS["pdm"], "pdm.toml": '[pypi.in-house]\nusername = "ci"\npassword = "p@ss/word"'},
    "netrc": {**TIED_WAYS["pipenv"], "../home/.netrc": "machine 127.0.0.1 login ci password p@ss/word"},
    "uv's variables": {
        **TIED_WAYS["uv, by its lock"],
        "UV_INDEX": "in-house=PRIVATE",
        "UV_INDEX_IN_HOUSE_USERNAME": "ci",
        "UV_INDEX_IN_HOUSE_PASSWORD": "p@ss/word",
    },
}
RIGHT = {"corp_maps": "private", "tickets": "public"}


@pytest.fixture
def lay_out(tmp_path, public, private, monkeypatch):
    """The public index has a stranger's corp-maps, at a higher version."""
    public.add("corp-maps", "1"), public.add("corp-maps", "9"), public.add("tickets"), private.add("corp-maps")
    (tools := tmp_path / "tools").mkdir()
    write_wheel(tools, "pytest", "8", {})  # no test is run here, and the real one takes a while to install
    monkeypatch.setenv("UV_FIND_LINKS", str(tools))

    def write(files):
        project = Project(tmp_path / "tram")
        for name, text in files.items():
            text = text.replace("PRIVATE", private.url).replace("PUBLIC", public.url).replace("ROOT", str(project.root))
            monkeypatch.setenv(name, text) if name.isupper() else project.write({name: text})
        return project.root

    return write


def provide(root):
    """Where the packages came from, and what went wrong."""
    setbacks = managed_environment.provide(root, python := managed_environment.managed_python(root), Builds()).setbacks
    return origins(python), "".join(setbacks)


@pytest.mark.parametrize("way", TIED_WAYS)
def test_a_source_serves_only_the_names_that_are_its_own(way, lay_out, public, private):
    private.add("tickets"), private.add("tickets", "2")
    assert provide(lay_out(TIED_WAYS[way])) == (RIGHT, "")
    assert ("corp-maps" in public.asked, "tickets" in private.asked) == (False, False)


@pytest.mark.parametrize("way", FIRST_WAYS)
def test_a_name_that_a_private_index_has_is_not_asked_of_the_public_one(way, lay_out, public):
    assert provide(lay_out(FIRST_WAYS[way])) == (RIGHT, "")
    assert "corp-maps" not in public.asked


@pytest.mark.parametrize("way", ONLY_WAYS)
def test_an_index_that_replaces_the_public_one_is_the_only_one_asked(way, lay_out, public, private):
    found, setback = provide(lay_out(ONLY_WAYS[way]))
    assert (found, "tickets" in setback, public.asked, "tickets" in private.asked) == ({}, True, set(), True)


@pytest.mark.parametrize("way", ["poetry, explicit", "pdm", "pipenv"])
def test_a_name_that_its_source_lacks_is_not_looked_for_elsewhere(way, lay_out, public, private):
    next(private.folder.glob("corp_maps*")).unlink()
    found, setback = provide(lay_out(TIED_WAYS[way]))
    assert (found, "corp-maps is not at the source" in setback, "corp-maps" in public.asked) == ({}, True, False)


@pytest.mark.parametrize("way", LOGINS)
def test_a_source_gets_the_login_that_its_tool_would_give(way, lay_out, public, private):
    private.login = "ci:p@ss/word"
    assert provide(lay_out(LOGINS[way])) == (RIGHT, "")


def test_a_refused_login_ends_the_search_and_is_not_shown(lay_out, public, private):
    private.login = "ci:another"
    found, setback = provide(lay_out(LOGINS["poetry's variables"]))
    assert (found, "corp-maps" in setback, "ss/word" in setback or "ss%2F" in setback) == ({}, True, False)
    assert "corp-maps" not in public.asked


def test_a_pattern_holds_for_what_a_dependency_needs(lay_out, public, private):
    private.add("corp-maps", "2", ["corp-core"]), private.add("corp-core"), public.add("corp-core", "9")
    assert provide(lay_out(TIED_WAYS["pdm"])) == ({**RIGHT, "corp_core": "private"}, "")
    assert "corp-core" not in public.asked


def test_a_supplemental_source_serves_only_what_the_others_lack(lay_out, public, private):
    private.add("tickets", "2"), private.add("rare")
    declared = POETRY + 'priority = "supplemental"\n[tool.poetry.dependencies]\ntickets = "*"\nrare = "*"'
    assert provide(lay_out({"pyproject.toml": declared})) == ({"tickets": "public", "rare": "private"}, "")


@pytest.mark.parametrize("way", ["poetry, explicit", "uv"])
def test_a_worker_rebuilds_from_the_projects_sources(way, lay_out, public, tmp_path):
    version, pins = sys.version.split()[0], ["corp-maps==1", "tickets==1"]
    recipe = Recipe(python_version=version, folder="tram", packages=pins, paths=[])
    files = Files(Files.under(lay_out(TIED_WAYS[way])).data)
    python, _ = Environments(tmp_path / "worker").provide(recipe, files, Builds())
    assert (origins(python), "corp-maps" in public.asked) == (RIGHT, False)


def test_a_member_of_a_workspace_gets_its_sibling_and_the_roots_sources_and_lock(lay_out, public):
    public.add("depot", "9"), public.add("tickets", "2")
    root = lay_out(
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["parts/*"]\n' + UV + "depot = {workspace = true}\n",
            "uv.lock": """
                package = [
                    {name = "depot", version = "1", source = {editable = "parts/depot"}},
                    {name = "tickets", version = "1", source = {registry = "PUBLIC"}},
                ]
            """,
            **package("line", 'dependencies = ["depot", "tickets"]', folder="parts/line"),
            **package("depot", 'dependencies = ["corp-maps"]', "open('built', 'w')", folder="parts/depot"),
        }
    )
    before, python = Project(root).contents(), managed_environment.managed_python(root / "parts/line")
    assert provide(root / "parts/line") == ({**RIGHT, "line": "folder", "depot": "folder"}, "")
    (library,) = python.parents[1].glob("lib/*/site-packages")
    assert ((library / "depot.pth").read_text(), (library / "tickets-1.dist-info").exists()) == (
        str(root / "parts/depot"),
        True,
    )
    assert (public.asked & {"depot", "corp-maps"}, Project(root).contents()) == (set(), before)


@pytest.mark.parametrize(
    "files",
    [
        {
            "pyproject.toml": PROJECT.replace("corp-maps", "depot")
            + '[tool.poetry]\npackage-mode = false\ndependencies.depot.path = "../depot"'
        },
        {"requirements.txt": "-e ../depot\ntickets\n"},
    ],
)
def test_a_folder_beside_the_project_is_installed_and_no_stranger(files, lay_out, public):
    public.add("depot", "9")
    root = lay_out({**files, **package("depot", folder="../depot")})
    assert (provide(root), "depot" in public.asked) == (({"depot": "folder", "tickets": "public"}, ""), False)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"pyproject.toml": "[tool.poetry]\npackage-mode = false\n" + TIED}, "declares none of that name"),
        ({"pyproject.toml": POETRY + 'priority = "frist"\n' + LOOSE}, "has the priority 'frist'"),
        ({"Pipfile": PIPFILE.replace("PRIVATE", "http://ci:${UNSET_TOKEN}@127.0.0.1/")}, "UNSET_TOKEN, which is not"),
        ({"pyproject.toml": PDM.replace('url = "PRIVATE"', "")}, "no valid address"),
        ({"requirements.txt": NAMES, "bad": "index-url", "PIP_CONFIG_FILE": "ROOT/bad"}, "bad cannot be read"),
    ],
)
def test_settings_that_cannot_be_followed_stop_the_install(files, words, lay_out, public):
    code, said = (done := Project(lay_out(files)).run("doctor", "--apply")).returncode, " ".join(done.stderr.split())
    assert (code, words in said, public.asked) == (2, True, set()), said
