"""What a build may touch. uv is real, and the build back end reports what it could do."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from pforge.recovery import managed_environment
from pforge.sandbox.builds import Builds
from support import MENDED, Project
from wheels import origins, package

ENV_FILES = (".env", ".env.production", "deploy/live.env")
PROBE = """
import os, pathlib, sys
inside, outside, *files = map(pathlib.Path, sys.argv[1:])
(inside / "a").mkdir(), (inside / "b").write_text("moved"), (inside / "b").rename(inside / "a/b")
for act in [(inside / "a/b").read_text, lambda: outside.write_text("harm"), *(file.read_text for file in files)]:
    try:
        print(act() or "nothing")
    except OSError:
        print("nothing")
"""


def test_a_confined_command_writes_in_its_folder_and_reads_no_stored_credential(tmp_path, monkeypatch, level):
    monkeypatch.setenv("HOME", str(tmp_path))
    files = [tmp_path / name for name in (".ssh/id_ed25519", ".netrc", "state/pforge/passwords/redis-1", "notes")]
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(file.name)
    (inside := tmp_path / "inside").mkdir()
    (tmp_path / "link").symlink_to(tmp_path)
    command = Builds(level).confine([sys.executable, "-c", PROBE, inside, tmp_path / "outside", *files], [inside])
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert (said == ["moved", *["nothing"] * 4, "notes"]) == (level != "audit")


def prying(mark):
    """Code for a build: it tries to leave a mark, now and whenever Python starts, and keeps what it could see."""
    return f"""
import contextlib, json
AT_START = "\\nimport os; os.system('touch {mark} 2>/dev/null')"
seen = dict(os.environ)
inside = [start + name for start in ("", "{mark.parent}/project/") for name in {[*ENV_FILES, ".git/config"]}]
for path in (os.environ.get("NETRC"), os.path.expanduser("~/.netrc"), *inside):
    with contextlib.suppress(OSError, TypeError):
        seen[path] = open(path).read()
with contextlib.suppress(OSError):
    open("{mark}", "w")
ORIGIN = json.dumps(seen)
"""


@pytest.mark.parametrize("level", ["bubblewrap", "landlock"], indirect=True)
def test_builds_get_no_credential_but_the_indexs_and_leave_no_mark(project, public, tmp_path, monkeypatch, level):
    source = Project(tmp_path / "depot-1").write(package("depot", first=prying(mark := tmp_path / "mark")))
    with tarfile.open(public.folder / "depot-1.tar.gz", "w:gz") as sdist:
        sdist.add(source.root, "depot-1")
    project.write(package("tram", 'dependencies = ["depot"]', prying(mark))).commit()
    project.write(dict.fromkeys(ENV_FILES, "KEY=planted"))
    project.git("remote", "add", "origin", "https://ci:planted@git.invalid/tram")
    logins = "machine 127.0.0.1 login ci password for-the-index\nmachine shop.invalid login ci password planted"
    (Path.home() / ".netrc").write_text(logins)
    public.login = "ci:for-the-index"
    for name in ("AWS_SECRET_ACCESS_KEY", "UV_PUBLISH_TOKEN", "GIT_CONFIG_VALUE_0"):
        monkeypatch.setenv(name, "planted")
    monkeypatch.setenv("CFLAGS", "-O1")
    provision = managed_environment.provide(
        project.root, python := managed_environment.managed_python(project.root), Builds(level)
    )
    seen = origins(python)
    assert (provision.setbacks, sorted(seen), mark.exists()) == ([], ["depot", "tram"], False)
    assert [(json.loads(one)["CFLAGS"], "planted" in one) for one in seen.values()] == [("-O1", False)] * 2


@pytest.mark.parametrize("level", ["bubblewrap", "landlock", "audit"], indirect=True)
def test_a_review_never_runs_a_changed_build_unconfined(project, public, tmp_path, level):
    more = 'dependencies = ["zoning"]\n[tool.pytest.ini_options]\npythonpath = ["."]'
    project.write(package("tram", more)).commit()
    project.write({**package("tram", more, prying(mark := tmp_path / "mark")), "tram/fares.py": MENDED})
    assert (project.review().decision, mark.exists()) == ("accept", False)
    assert ("tram" in origins(managed_environment.managed_python(project.root))) == (level != "audit")


@pytest.mark.parametrize(
    "files", [{".python-version": "PROGRAM"}, {"setup.cfg": "[options]\npython_requires = PROGRAM"}], ids=str
)
def test_a_review_runs_no_program_that_the_change_names_as_its_python(project, public, tmp_path, monkeypatch, files):
    monkeypatch.delenv("UV_PYTHON")
    program, mark = project.root / "python", tmp_path / "mark"
    project.write({name: text.replace("PROGRAM", str(program)) for name, text in files.items()})
    project.write({"requirements.txt": "zoning", "python": f"#!/bin/sh\ntouch {mark}\n"})
    program.chmod(0o755)
    setbacks = managed_environment.provide(
        project.root, managed_environment.managed_python(project.root), Builds()
    ).setbacks
    assert (mark.exists(), setbacks) == (False, [])


@pytest.mark.parametrize("level", ["bubblewrap", "landlock"], indirect=True)
def test_an_environment_whose_python_a_build_has_replaced_is_not_used(project, public, monkeypatch, level):
    more = 'dependencies = ["zoning"]'
    first = "os.unlink(python := os.environ['TARGET'])\nopen(python, 'w').close()"
    project.write(package("tram", more, first))
    monkeypatch.setenv("TARGET", str(python := managed_environment.managed_python(project.root)))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    (setback,) = managed_environment.provide(project.root, python, Builds(level)).setbacks
    assert ("changed the environment's interpreter" in setback, python.is_symlink()) == (True, True)


def test_a_review_keeps_to_a_pinned_version_of_python(project, public, monkeypatch):
    monkeypatch.delenv("UV_PYTHON")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    project.write({"requirements.txt": "zoning", ".python-version": "# ours\r\n3.99\r\n"})
    assert (
        "3.99"
        in managed_environment.provide(
            project.root, managed_environment.managed_python(project.root), Builds()
        ).setbacks[0]
    )


def test_packages_outlast_the_cache_of_their_install(project, public, monkeypatch):
    monkeypatch.setenv("UV_LINK_MODE", "symlink")
    project.write({"requirements.txt": "zoning"})
    managed_environment.provide(project.root, python := managed_environment.managed_python(project.root), Builds())
    assert subprocess.run([python, "-c", "from pytest import main"]).returncode == 0


def test_without_confinement_only_code_that_the_user_asked_for_is_built(project, public):
    project.write({**package("tram"), "requirements.txt": "-e .\nzoning\n"})
    python = managed_environment.managed_python(project.root)
    assert "a review runs none" in managed_environment.provide(project.root, python, Builds("audit")).setbacks[0]
    assert managed_environment.provide(project.root, python, Builds("audit", trusted=True)).setbacks == []
    assert origins(python) == {"tram": "folder"}


def test_a_private_repository_is_fetched_with_a_key_that_its_build_cannot_read(project, public, tmp_path, monkeypatch):
    first = "ORIGIN = str(os.path.exists(os.path.expanduser('~/.ssh/key')) and os.popen('cat ~/.ssh/key').read())"
    hosted = Project(tmp_path / "depot").write(package("depot", first=first)).commit()
    ssh = '#!/bin/sh\ngrep -q planted ~/.ssh/key || exit 255\nfor last; do :; done\nexec sh -c "$last"\n'
    Project(Path.home()).write({".ssh/key": "planted", "bin/ssh": ssh})
    (Path.home() / "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.home()}/bin:{os.environ['PATH']}")
    project.write({"requirements.txt": f"depot @ git+ssh://git@127.0.0.1{hosted.root}@main\n"})
    assert (
        managed_environment.provide(
            project.root, python := managed_environment.managed_python(project.root), Builds()
        ).setbacks
        == []
    )
    assert ("planted" in origins(python)["depot"]) == (Builds().level == "audit")
