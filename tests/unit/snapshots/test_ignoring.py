"""What counts as ignored, whether git will say so or not."""

import pytest

from pforge.snapshots.snapshot import take_snapshot
from pforge.storage.blobs import BlobFolder
from support import Project

RULES = "\ufeff*.key\r\n# a comment\r\n!public.key\r\n/made/\r\n!\r\nlogs/\r\n"
IGNORED = {"a.key", "tram/b.key", "made/deep/c.txt", "tram/local.py", "tram/logs/d", "new/e.key"}
OTHERS = {"public.key", "tram/made/f.txt", "local.py", "logs", "tram/wanted.key", "new/g.py", ".env.example"}
FILES = {
    ".gitignore": RULES.encode(),
    "tram/.gitignore": "local.py\n!wanted.key\n",
    **{path: f"bytes of {path}" for path in IGNORED | OTHERS},
}


def ignored_in(root, tmp_path):
    blobs = BlobFolder(tmp_path / "blobs")
    tree = take_snapshot(root, blobs)
    ignored = {path for path, entry in tree.entries.items() if entry.ignored and entry.kind == "file"}
    assert not any(blobs.find(tree.blob(path)) for path in ignored)
    return ignored


@pytest.mark.parametrize("where", ["committed", "untracked", "no repository", "no git", "distrusted", "ignored whole"])
def test_the_same_files_are_ignored_everywhere(tmp_path, monkeypatch, where):
    project = Project(tmp_path / "top/project").write(FILES)
    if where == "untracked":
        project.git("init")
    elif where == "ignored whole":
        Project(tmp_path / "top").write({".gitignore": "project/\n"}).commit()
    elif where != "no repository":
        project.commit()
    if where == "no git":
        monkeypatch.setenv("PATH", "")
    if where == "distrusted":
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert ignored_in(project.root, tmp_path) == IGNORED


def test_a_submodule_has_rules_of_its_own(project, tmp_path):
    library = Project(tmp_path / "library").write({".gitignore": "*.key\n"}).commit()
    project.commit().git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "vendor/library")
    project.write({"vendor/library/a.key": "inside", "b.key": "outside"})
    assert ignored_in(project.root, tmp_path) == {"vendor/library/a.key"}


def test_without_git_the_rules_of_the_repository_and_of_the_user_count_too(tmp_path, monkeypatch):
    top = Project(tmp_path / "top").write({".gitignore": "/shop/a\n", ".git/info/exclude": "b\n", "git/ignore": "c\n"})
    top.write({f"shop/{name}": name for name in "abcd"})
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(top.root))
    assert ignored_in(top.root / "shop", tmp_path) == set("abc")


def test_an_env_file_is_ignored_unless_git_tracks_it(project, tmp_path):
    project.write({".env.test": "A=1"}).commit().write({".env": "A=2", "deploy/live.env": "A=3", ".env.sample": "A=4"})
    assert ignored_in(project.root, tmp_path) == {".env", "deploy/live.env"}
