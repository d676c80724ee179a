import pytest

from pforge.errors import PForgeError
from pforge.records.results import ChangedFile
from pforge.snapshots import branch
from pforge.storage.local import LocalStore
from support import Project


@pytest.fixture
def repository(tmp_path):
    """The project is the folder `app`, and git converts the line ends of one of its files."""
    files = {
        ".gitattributes": "dos.py text eol=crlf\n",
        "app/dos.py": b"a\r\n",
        "app/run é.py": "b\n",
        "app/old.py": "c\n",
    }
    top = Project(tmp_path / "top").write(files)
    (top.root / "app/run é.py").chmod(0o755)
    top.commit().git("config", "user.name", "tests")
    top.git("config", "user.email", "tests@invalid")
    return top


@pytest.fixture
def commit(repository, tmp_path):
    def made(name, *changes):
        files = [
            ChangedFile(path=path, before=store.put(old), after=new and store.put(new)) for path, old, new in changes
        ]
        return branch.commit(root, store, files, branch.parent_for(root, "0" * 40), name, "Mend\n")

    store, root = LocalStore(tmp_path / "store"), repository.root / "app"
    return made


def test_a_commit_keeps_modes_and_line_ends_and_touches_nothing_else(repository, commit):
    repository.write({"app/staged.py": "d\n", "app/run é.py": "since\n"}).git("add", "app/staged.py")
    before = {path: data for path, data in repository.contents().items() if not path.startswith(".git/objects")}
    made = commit("fix/it", ("dos.py", b"a\r\n", b"A\r\n"), ("run é.py", b"b\n", b"B\n"), ("old.py", b"c\n", None))
    assert before.items() <= repository.contents().items()
    assert repository.git("rev-parse", "fix/it", "fix/it~").split() == [
        made.encode(),
        *repository.git("rev-parse", "HEAD").split(),
    ]
    assert repository.git("show", "fix/it:app/dos.py", "fix/it:app/run é.py") == b"A\nB\n"
    assert repository.git("diff", "--summary", "HEAD", "fix/it") == b" delete mode 100644 app/old.py\n"


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("main", ("old.py", b"c\n", b"C\n"), "exists already"),
        ("main/under", ("old.py", b"c\n", b"C\n"), "git refuses"),
        *(
            (name, ("old.py", b"c\n", b"C\n"), "cannot be a branch's name")
            for name in ("", "-f", "HEAD", "a b", "../x")
        ),
        ("new", ("old.py", b"uncommitted\n", b"C\n"), "a version of old.py that the commit"),
        ("new", ("untracked.py", b"c\n", b"C\n"), "does not have"),
    ],
)
def test_what_cannot_be_committed_moves_no_branch(repository, commit, name, change, words):
    refs = repository.git("show-ref")
    with pytest.raises(PForgeError, match=words):
        commit(name, change)
    assert repository.git("show-ref") == refs


def test_a_branch_needs_a_repository_with_a_commit(tmp_path):
    with pytest.raises(PForgeError, match="not in a git repository"):
        branch.parent_for(tmp_path, None)
    Project(tmp_path).git("init", "-q")
    with pytest.raises(PForgeError, match="has no commit"):
        branch.parent_for(tmp_path, None)
