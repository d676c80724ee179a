import base64
import itertools
import textwrap
from types import SimpleNamespace

import pytest

from pforge.api.project import Project as OpenProject
from pforge.api.repair import own_workspace, request_for
from pforge.engine.code.project import Project
from pforge.engine.code.source import Source
from pforge.engine.tidy import removals
from pforge.engine.tidy.unused import finder
from pforge.errors import PForgeError
from pforge.records.observation import Observation
from pforge.recovery.preparation import equip
from pforge.snapshots.tree import Entry, Tree
from pforge.tidy.false_pieces import among, find
from pforge.validation.protection import editable

LIBRARY = {"pyproject.toml": '[project]\nname = "tram"\n', "tram/__init__.py": ""}
DEAD = "def _old():\n    return 1\n"
USED = "def fare():\n    return 2\n"


def pieces(files, base=LIBRARY, executed=None, protect=(), seconds=60):
    files = {**base, **files}
    data = {path: one if isinstance(one, bytes) else textwrap.dedent(one).encode() for path, one in files.items()}
    entries = {path: Entry("file", path, 0o644, False) for path in data}
    project = Project(SimpleNamespace(files=entries, read=data.get))
    observation = Observation(tests=[], editable=editable(Tree(entries, []), [], []), executed=executed or {})
    return among(
        {"tree": "", "seconds": seconds},
        list(data),
        data.get,
        lambda request: finder.find_unused(project, request),
        observation,
        protect,
    )


def sure(files, **options):
    return {piece.name for piece in pieces(files, **options) if not piece.doubt}


def without(data, chosen):
    cuts = sorted((cut for piece in chosen for cut in piece.cuts), key=lambda cut: cut.start)
    assert all(one.end <= other.start for one, other in itertools.pairwise(cuts))
    for cut in reversed(cuts):
        data = data[: cut.start] + base64.b64decode(cut.data) + data[cut.end :]
    return data


def closed_subsets(found):
    for size in range(len(found) + 1):
        for chosen in itertools.combinations(found, size):
            if {key for piece in chosen for key in piece.needs} <= {piece.key for piece in chosen}:
                yield chosen


@pytest.mark.parametrize(
    ("code", "names"),
    [
        (DEAD + USED, {"_old"}),
        ("def _a(): _b()\ndef _b(): _a()", {"_a", "_b"}),
        ("class _Old(ValueError):\n    def _a(self): pass", {"_Old"}),
        ("class Tram:\n    def _a(self): pass\n    def _b(self): pass\n    def go(self): self._b()", {"Tram._a"}),
        ("import functools\n@functools.cache\ndef _old(): pass\n" + USED, {"_old", "functools"}),
        ("import time\ndef fare(time): return time", {"time"}),
        ("import json\ndef fare(reply): return reply.json(), reply['json']", {"json"}),
        ("def fare():\n    import os\n    def inner(): pass\n    return 1", {"os", "fare.inner"}),
    ],
)
def test_dead_code_is_found(code, names):
    assert sure({"tram/fares.py": code}) == names


@pytest.mark.parametrize(
    "code",
    [
        USED,
        "__all__ = ['_old']\n" + DEAD,
        "from os import sep\nNAMES = ['sep']\n__all__ = NAMES\n" + USED,
        "import atexit\n@atexit.register\n" + DEAD,
        "def fare(name): return globals()[name]\n" + DEAD,
        "def fare(module): return getattr(module, '_old')\n" + DEAD,
        "class A:\n    def go(self, x): getattr(self, f'_on_{x}')\n    def _on_stop(self): pass",
        "class A:\n    def go(self, x): getattr(self, '_' + x)\n    def _stop(self): pass",
        "class A:\n    def go(self): [n for n in dir(self) if n.startswith('_check')]\n    def _check_a(self): pass",
        "import textwrap\nclass A(textwrap.TextWrapper):\n    def _split(self): pass",
        "import cmd\nclass A:\n    def _hook(self): pass\nclass B(A, cmd.Cmd): pass",
        "class A:\n    def _repr_html_(self): pass\n    def _asdict(self): pass",
        "class A:\n    def __init_subclass__(cls): pass\nclass _B(A): pass",
        "class A: pass\nclass _B(A): pass\nKINDS = A.__subclasses__()",
        "from django.db import models\nclass _Row(models.Model): pass",
        "class _A:\n    def write(self): pass\ndef make(): return _A()",
        "try:\n    import ssl\nexcept ImportError:\n    pass\n" + USED,
        "from __future__ import annotations\nimport readline\nimport os  # noqa: F401\nimport re as re\n" + USED,
        "import pillow_avif\n" + USED,
        "from decimal import Decimal\ndef fare(a: 'list[Decimal]'): pass",
        "from typing import List\nFARES = []  # type: List[int]\n" + USED,
        "import math\ndef fare():\n    '''\n    >>> math.pi\n    '''",
        "import os; RATE = 1\n" + USED,
        "def fare():\n    import os\n    return locals()",
        "class A:\n    @property\n    def _x(self): pass\ndef fare(a):\n    match a:\n        case A(_x=1): pass",
        "def define(rule): pass\n@define\n" + DEAD,
        "from decimal import Decimal\nfrom typing import cast as as_a\ndef fare(a): return as_a('Decimal', a)",
        pytest.param("import os\nX = " + " + ".join(["'a'"] * 900) + "\n" + USED, id="too deep to read"),
        "# Generated by a tool. Do not edit.\n" + DEAD,
    ],
)
def test_what_may_be_needed_stays(code):
    assert sure({"tram/fares.py": code}) == set()


@pytest.mark.parametrize(
    "user",
    [
        {"tests/test_a.py": "from tram._a import _old"},
        {"docs/index.rst": ".. autofunction:: tram._a._old"},
        {"setup.cfg": "[options.entry_points]\nconsole_scripts = old = tram._a:_old"},
        {"tram/broken.py": "print 'x', _a._old"},
    ],
)
def test_tests_docs_settings_and_unreadable_code_are_users(user):
    assert (sure({"tram/_a.py": DEAD}), sure({"tram/_a.py": DEAD, **user})) == ({"tram._a"}, set())


@pytest.mark.parametrize(
    "user",
    [
        {"tram/__init__.py": "from ._plug import *"},
        {"tram/__init__.py": "import pkgutil\nALL = list(pkgutil.iter_modules(__path__))"},
        {"tram/b.py": "import importlib\ndef load(x):\n    name = f'tram._{x}'\n    importlib.import_module(name)"},
        {"tram/b.py": "from . import _plug\ndef load(x): return getattr(_plug, x)"},
        {"setup.cfg": "[options.entry_points]\ntram.plugins =\n  plug = tram._plug\n"},
    ],
)
def test_a_module_that_is_loaded_whole_keeps_its_public_names(user):
    assert sure({"tram/_plug.py": USED, **user}) == set()


@pytest.mark.parametrize(
    "user", ["from tram.a import os", "import tram.a as b\nb.os", "patch('tram.a.os')", "patch.object(a, 'os')"]
)
def test_an_import_that_another_module_takes_stays(user):
    files = {"tram/a.py": "import os\n" + USED}
    assert (sure(files), sure({**files, "tests/test_a.py": user})) == ({"os"}, set())


def test_an_import_of_the_project_stays_if_it_exports_or_has_an_effect():
    importer = "from .b import fare\ndef go(): pass"
    assert sure({"tram/a.py": importer, "tram/b.py": USED}) == {"fare"}
    assert sure({"tram/__init__.py": importer, "tram/b.py": USED}) == set()
    for effect in ("print(fare)", "X = c.add(fare)", "c.ALL += [fare]", "del c.ALL[0]"):
        assert sure({"tram/a.py": importer, "tram/b.py": f"from . import c\n{USED}X = c\n{effect}"}) == set()


def test_what_ran_stays_but_a_header_that_ran_is_no_use():
    files = {"tram/a.py": DEAD}
    assert sure(files, executed={"tram/a.py": [1]}) == {"_old"}
    assert sure(files, executed={"tram/a.py": [1, 2]}) == set()


def test_protected_files_stay():
    assert sure({"tram/a.py": DEAD, "tram/a.py.orig": DEAD}, protect=["tram"]) == set()


def test_what_only_dead_code_uses_needs_it():
    found = pieces(
        {"tram/_gone.py": "from .a import _old\nOLD = _old", "tram/a.py": "import os\ndef _old(): os.sep\n" + USED}
    )
    assert {piece.name: piece.needs for piece in found} == {
        "tram._gone": [],
        "_old": ["module:tram/_gone.py:1:tram._gone"],
        "os": ["function:tram/a.py:2:_old"],
    }


def test_public_names_are_dead_only_in_a_program_that_starts_here():
    files = {
        "fares.py": USED + "def rebate(): pass",
        "legacy.py": "def convert(): pass",
        "tests/test_a.py": "import fares",
    }
    program = {"main.py": "from fares import fare\nprint(fare())"}
    assert sure(files, base=program) == {"rebate", "legacy"}
    assert sure(files, base={}) == sure(files, base={**program, "setup.py": ""}) == set()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"from os import a, b, c, d\nX = b\n", b"from os import b\nX = b\n"),
        (b"import os, re\nimport io\n\nX = io\n", b"import io\n\nX = io\n"),
        (
            b"from os import (\n    a,  # one\n    b,  # two\n    c\n)\nX = b\n",
            b"from os import (\n    b,  # two\n)\nX = b\n",
        ),
        (b"from os import (a, b,\n    c, d)\nX = a, d\n", b"from os import (a,\n    d)\nX = a, d\n"),
        (b"from os import a, \\\n    b\nX = a\n", b"from os import a\nX = a\n"),
        (b'"""Doc."""\n\nimport os\nimport re\n\n\nX = 1\n', b'"""Doc."""\n\n\nX = 1\n'),
        (b"\xef\xbb\xbfimport os\r\n\r\nX = 1\r\n", b"\xef\xbb\xbfX = 1\r\n"),
        (b"# coding: latin-1\nX = '\xe9'\n\n\ndef _a():\n\treturn '\xe9'", b"# coding: latin-1\nX = '\xe9'\n"),
        (b"X = 1\n\n\n# Why.\n@staticmethod\ndef _a():\n    pass\n    # End.\n\n\nY = 2\n", b"X = 1\n\n\nY = 2\n"),
        (b"class A:\r\n\tdef _a(s): pass\r\n\r\n\tdef _b(s): pass\r\n\r\nX = 1", b"class A:\r\n\tpass\r\n\r\nX = 1"),
        (
            b"from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    import os, re\n    import io\n\nX = 1\n",
            b"X = 1\n",
        ),
        (b"def _a(type): pass\nX = type(1)\n", b"X = type(1)\n"),
        (b"X = 1\nif X:\n    import os, re\nelse:\n    Y = 2\n", b"X = 1\nif X:\n    pass\nelse:\n    Y = 2\n"),
    ],
)
def test_cuts_keep_every_other_byte_and_any_closed_subset_is_valid(before, after):
    found = pieces({"tram/_a.py": before, "tram/__init__.py": "from ._a import A"})
    assert without(before, found) == after
    for chosen in closed_subsets(found):
        text = without(before, chosen)
        assert removals.objection(Source("a.py", before), Source("a.py", text)) == ""
        assert b"\n\n\n\n" not in text
        assert not text.endswith(b"\n\n")


def test_strays_go_unless_they_are_named_or_may_be_data():
    litter = ["a.py.orig", "a.py.rej", "a.py~", "a.pyc", "a copy.py", "gone.py.bak", ".DS_Store"]
    others = ["tram/table.bak", "tram/named.py.orig", "tests/case.py.orig"]
    files = dict.fromkeys([*(f"tram/{name}" for name in litter), *others], USED)
    assert sure({**files, "tram/a.py": "OPEN = 'named.py.orig'"}) == set(litter)


def install(folder, name, metadata="", points=""):
    info = folder / f"{name}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n{metadata}")
    (info / "top_level.txt").write_text(f"{name}_module\n")
    (info / "entry_points.txt").write_text(points)


@pytest.fixture
def site(tmp_path, monkeypatch):
    install(tmp_path, "used", metadata="Requires-Dist: speedy; extra == 'fast'\n")
    install(tmp_path, "plug", points="[pytest11]\nplug = plug_module\n")
    for name in ("idle", "late", "speedy"):
        install(tmp_path, name)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.usefixtures("site")
def test_only_a_plain_installed_dependency_is_sure():
    code = "import used_module, late_module\nX = used_module\ndef _old(): late_module.go()"
    listed = b"used\r\nidle>=1  # why\r\nlate\r\nplug\r\nspeedy\r\nabsent\r\n-r more.txt\r\n"
    found = {
        one.name: one for one in pieces({"tram/a.py": code, "requirements.txt": listed}) if one.kind == "dependency"
    }
    assert {name for name, piece in found.items() if piece.doubt} == {"plug", "speedy", "absent"}
    assert (found["idle"].modules, found["late"].needs) == (["idle_module"], ["import:tram/a.py:1:late_module"])
    assert without(listed, found.values()) == b"used\r\nplug\r\nspeedy\r\nabsent\r\n-r more.txt\r\n"


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('["idle", "used", "late"]', '["used"]'),
        ("['idle', 'late']", "[]"),
        ('[\n  "used",  # [kept]\n  "idle",  # why\n  "late"\n]', '[\n  "used",  # [kept]\n]'),
    ],
)
def test_a_dependency_is_cut_from_the_projects_own_list(before, after):
    form = '[tool.other]\ndependencies = ["x"]\n[project]\nname = "tram"\ndependencies = {}\n'
    found = pieces({"tram/a.py": "import used_module\nX = used_module", "pyproject.toml": form.format(before)})
    assert without(form.format(before).encode(), found) == form.format(after).encode()


def test_running_out_of_time_is_not_a_clean_bill():
    with pytest.raises(PForgeError, match="time ran out"):
        pieces({"tram/a.py": DEAD}, seconds=-1)


def test_a_real_engine_answers(project):
    project.write({"tram/fares.py": DEAD + USED})
    with OpenProject(project.root, {}) as opened:
        request = request_for(opened, [])
        with own_workspace(opened, request) as workspace:
            found = find(equip(workspace), request.tree, Observation(tests=[], editable=["tram/fares.py"]), 30)
    assert [piece.key for piece in found] == ["function:tram/fares.py:1:_old"]


def test_a_version_file_stays_and_only_a_generated_one_is_left_unread():
    files = {f"tram/{stem}.py": f'VERSION = "1"\n\n\n{DEAD}' for stem in ("__about__", "_about", "_version")}
    assert [(piece.kind, piece.path) for piece in pieces(files)] == [("function", "tram/__about__.py")]
