"""Ways in which a project is laid out, installed and saved."""

import site
import subprocess
import sys
import sysconfig

import pytest

from pforge.snapshots import git
from support import BASE, BROKEN, MENDED, TESTS, Project

SOURCE_LAYOUT = {
    "pyproject.toml": '[project]\nname = "tram"\nversion = "1"\n',
    "src/tram/__init__.py": "",
    "src/tram/fares.py": BROKEN,
    "tests/test_fares.py": TESTS,
}


def with_environment(root, installed):
    """A project with a `.venv` of its own, which borrows pytest from this one."""
    project = Project(root).write(SOURCE_LAYOUT)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": root / ".venv"})
    Project(root / packages).write({"borrowed.pth": "\n".join(site.getsitepackages()), **installed})
    return project


def test_an_editable_install_leads_to_the_copy(tmp_path, level):
    project = with_environment(tmp_path / "project", {"tram.pth": str(tmp_path / "project/src")})
    assert project.fix(apply=True).sandbox == level
    assert project.read("src/tram/fares.py") == MENDED


def test_an_installed_copy_is_mended_in_its_source(tmp_path, level):
    record = "tram/__init__.py,,\ntram/fares.py,,\n"
    installed = {"tram/__init__.py": "", "tram/fares.py": BROKEN, "tram-1.dist-info/RECORD": record}
    project = with_environment(tmp_path / "project", installed)
    project.fix(apply=True)
    assert project.read("src/tram/fares.py") == MENDED


def test_a_folder_of_a_repository_sees_git_and_its_neighbours(tmp_path, level):
    top = Project(tmp_path / "top").write({"NOTICE": "shared\n"})
    asks_git = """\
        import subprocess
        subprocess.check_output(['git', 'rev-parse', 'HEAD'])
        open('../../NOTICE').close()
        """
    project = Project(top.root / "services/café (2)").write({**BASE, "tram/__init__.py": asks_git})
    top.commit()
    assert project.fix().status == "fixed"


def test_a_hooks_git_dir_does_not_mislead_a_folder_of_a_repository(project, monkeypatch):
    project.write({".gitignore": "tram/made.py\n", "tram/made.py": ""}).commit()
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))
    assert git.ignored(project.root / "tram") == {"made.py"}


def test_ignored_files_links_and_bulky_folders_are_there_for_the_tests(project, level):
    checks = """\
        import os, tram.built
        def test_all():
            assert os.path.islink('lost') and os.listdir('node_modules')
        """
    project.write(
        {".gitignore": "tram/built.py\n", "tram/built.py": "", "node_modules/a.js": "", "tests/test_b.py": checks}
    )
    (project.root / "lost").symlink_to("nowhere")
    assert project.commit().fix().status == "fixed"


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), id="BOM and CRLF"),
        pytest.param(lambda text: f"# coding: latin-1\n# détour\n{text}".encode("latin-1"), id="latin-1"),
        pytest.param(lambda text: text.replace("    ", "\t_ = '運賃'; ").rstrip().encode(), id="tabs, no last newline"),
    ],
)
def test_the_diff_applies_with_git_and_keeps_every_other_byte(project, tmp_path, save):
    project.write({"tram/fares.py": save(BROKEN)}).commit()
    assert project.run("fix", "--diff", "--output-file", tmp_path / "the.diff").returncode == 1
    project.git("apply", tmp_path / "the.diff")
    assert (project.root / "tram/fares.py").read_bytes() == save(MENDED)


def test_a_siblings_fault_is_mended_in_the_sibling_and_the_tests_start_in_their_member(tmp_path):
    root = tmp_path.resolve() / "city"
    origin = f'{{"url": "{(root / "core").as_uri()}", "dir_info": {{"editable": true}}}}'
    project = with_environment(root, {"tram.pth": str(root / "core"), "tram-1.dist-info/direct_url.json": origin})
    in_place = "\n\ndef test_folder():\n    assert open('pyproject.toml').read().count('till')\n"
    project.write(dict.fromkeys(SOURCE_LAYOUT) | {"pyproject.toml": "", "core/tram/fares.py": BROKEN})
    project.write({"till/pyproject.toml": '[project]\nname = "till"\ndependencies = ["tram"]\n'})
    project.write({"till/tests/test_till.py": TESTS + in_place, "core/tests/test_core.py": "assert False"})
    done = project.run("fix", "--apply", cwd=root / "till")
    assert (done.returncode, project.read("core/tram/fares.py")) == (0, MENDED)
    assert (project.run("undo", cwd=root / "till").returncode, project.read("core/tram/fares.py")) == (0, BROKEN)
