import pytest

from support import BROKEN, MENDED


@pytest.fixture
def job(project):
    return project.fix().job


def waiting(project):
    return [proposal["job"] for proposal in project.json("proposals")[1]["proposals"]]


def test_approve_and_undo_keep_the_mode_and_the_index(project):
    file = project.root / "tram/fares.py"
    file.chmod(0o751)
    project.commit().write({"NOTES": "staged"}).git("add", "NOTES")
    index, job = (project.root / ".git/index").read_bytes(), project.fix().job
    project.git("config", "user.name", "tests")
    project.git("config", "user.email", "tests@invalid")
    code, made = project.json("approve", job, "--branch", "fix/fares")
    assert (code, made["applied"], project.read(), waiting(project)) == (0, False, BROKEN, [job])
    assert project.git("show", f"{made['commit']}:tram/fares.py").decode() == MENDED
    assert project.git("log", "-1", "--format=%s", "fix/fares").startswith(b"tram/fares.py:2: ")
    assert "proven with another NOTES, so" in project.run("approve", job, "--branch", "again").stdout
    assert project.run("approve", job[:6]).returncode == 0
    assert (project.read(), file.stat().st_mode & 0o777, waiting(project)) == (MENDED, 0o751, [])
    assert project.run("undo").returncode == 0
    assert (project.read(), file.stat().st_mode & 0o777, waiting(project)) == (BROKEN, 0o751, [job])
    assert (project.root / ".git/index").read_bytes() == index
    assert project.git("status", "--porcelain") == b"A  NOTES\n"


def test_a_file_that_has_changed_since_is_refused_both_ways(project, job):
    edited = project.write({"tram/fares.py": BROKEN + "# mine\n"}).read()
    refused = project.run("approve", job)
    assert (refused.returncode, project.read(), waiting(project)) == (2, edited, [])
    assert "tram/fares.py has changed since" in refused.stderr
    project.write({"tram/fares.py": BROKEN}).run("approve", job)
    edited = project.write({"tram/fares.py": MENDED + "# mine\n"}).read()
    assert (project.run("undo", job).returncode, project.read()) == (2, edited)


def test_a_rejected_patch_leaves_the_inbox_and_stays_in_the_history(project, job):
    assert project.run("reject", job).returncode == 0
    assert (waiting(project), project.read()) == ([], BROKEN)
    assert [(one["job"], one["status"], one["patch"]) for one in project.json("jobs")[1]["jobs"]] == [
        (job, "fixed", "rejected")
    ]
    assert (
        "+    return zones * rate + fee" in project.run("show", job, "-C", project.root, cwd=project.root.parent).stdout
    )


@pytest.mark.parametrize(
    "arguments", [["approve", "f00"], ["reject", "../x"], ["show", ""], ["undo"], ["verify", "f00"]]
)
def test_an_unknown_job_is_an_error_that_leaves_no_trace(project, arguments):
    done = project.run(*arguments)
    assert (done.returncode, done.stderr[:8], (project.root / ".pforge").exists()) == (2, "pforge: ", False)
