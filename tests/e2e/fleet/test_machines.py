"""Workers that have never seen the project's folder. Their index is a folder of wheels that the tests make."""

import os
import shutil
import subprocess

import pytest
from uv import find_uv_bin

from fleets import Fleet
from pforge.fleet.placement import tidy_cache
from pforge.fleet.settings import FleetSettings
from support import BROKEN, CONFIG, MENDED, ONE_WAVE, TESTS, Project, wait_for
from wheels import write_wheel

ZONES = """
    from importlib.metadata import version
    import zoning

    def test_versions():
        assert zoning.VERSION == version("zoning") == "1.0"
"""
DECLARED = CONFIG.replace('version = "1"', 'version = "1"\ndependencies = ["zoning<2"]')


@pytest.fixture(scope="module")
def far(redis_server, tmp_path_factory, index):
    folder = tmp_path_factory.mktemp("far")
    with Fleet(folder, **index, PFORGE_ALLOWED_ROOTS=f"{folder / 'mounted'},file://{folder / 'hosted'}") as fleet:
        fleet.worker()
        yield fleet


def uv(fleet, *arguments):
    subprocess.run([find_uv_bin(), "-q", *arguments], env=fleet.variables, check=True)


def with_environment(fleet, project, *packages):
    uv(fleet, "venv", "--no-project", project.root / ".venv")
    uv(fleet, "pip", "install", "--python", project.root / ".venv", "pytest", *packages)
    return project


def rebuilt(fleet, job):
    return {site.rebuilt for site in fleet.state(job).sites}


def test_the_snapshot_and_the_recorded_versions_are_rebuilt_and_kept(far, project, tmp_path):
    """The project has a src layout and is installed, with a script, and its folder is gone before the job starts."""
    script = "import subprocess\n\n\ndef test_script():\n    assert subprocess.check_output('tram') == b'hello\\n'\n"
    project.write(
        {"tram/fares.py": None, "tram/__init__.py": None, "src/tram/fares.py": BROKEN, "tests/test_script.py": script}
    )
    project.write({"src/tram/__init__.py": "def main():\n    print('hello')\n", "tests/test_zones.py": ZONES})
    (project.root / "tram").rmdir()
    editable = {
        "tram.pth": f"{project.root}/src\n",
        "tram-1.dist-info/entry_points.txt": "[console_scripts]\ntram = tram:main\n",
    }
    with_environment(far, project, "zoning==1.0", write_wheel(tmp_path, "tram", "1", editable))
    first = far.json("fix", "--fleet", cwd=project.root)
    assert (first["status"], first["passed"], rebuilt(far, first["job"])) == ("fixed", 4, {True})
    (site,) = far.state(first["job"]).sites
    (mark := far.home / site.python).with_name("mark").touch()
    second = far.json("fix", "--fleet", "--apply", cwd=project.root)
    assert (second["status"], project.read("src/tram/fares.py"), mark.with_name("mark").exists()) == (
        "fixed",
        MENDED,
        True,
    )


def test_ignored_files_reach_the_broker_only_when_listed(far, project):
    check = "from tram import built\n\n\ndef test_built():\n    assert built.NUMBER\n"
    files = {
        ".gitignore": ".env\nbuilt.py\n.venv\n",
        ".env": "not-for-redis",
        "tram/built.py": "NUMBER = 7\n",
        "tests/test_built.py": check,
    }
    with_environment(far, project.write(files).configure(ONE_WAVE).commit())
    without = far.json("fix", "--fleet", cwd=project.root)
    assert without["status"] != "fixed"
    assert any("ran without .env, tram/built.py" in note and "send-ignored" in note for note in without["notes"])
    project.configure('send-ignored = ["tram/*.py"]')
    assert far.json("fix", "--fleet", cwd=project.root)["status"] == "fixed"
    assert b"NUMBER = 7" in far.everything()
    assert b"not-for-redis" not in far.everything()


def test_a_worker_that_sees_the_folder_takes_ignored_files_from_there(served, project):
    check = "def test_key():\n    assert open('.env').read().endswith('on-this-machine')\n"
    project.write({".gitignore": ".env\n", ".env": "stays-on-this-machine", "tests/test_key.py": check}).commit()
    result = served.fix(project.root)
    assert (result["status"], rebuilt(served, result["job"])) == ("fixed", {False})
    assert b"stays-on-this-machine" not in served.everything()


def test_a_git_url_with_a_ref_gets_what_it_declares(far, project, tmp_path):
    project.write({"pyproject.toml": DECLARED, "tests/test_zones.py": ZONES}).commit().git("branch", "slip")
    mine = Project(shutil.copytree(project.root, tmp_path / "mine"))
    project.write({"tram/fares.py": MENDED}).commit()
    project.git("clone", "-q", "--bare", ".", far.folder / "hosted" / "tram.git")
    url = f"file://{far.folder}/hosted/tram.git"
    green, slip, absent = (far.call(url, **ref) for ref in ({}, {"ref": "slip"}, {"ref": "absent"}))
    assert (far.result(green)["status"], far.result(slip)["status"]) == ("green", "fixed")
    assert (far.result(slip)["project"], far.result(slip)["ref"]) == (
        url,
        mine.git("rev-parse", "HEAD").decode().strip(),
    )
    assert "has no ref 'absent'" in far.result(absent)
    with_environment(far, mine, "zoning==1.0")
    assert far.json("verify", slip, cwd=mine.root)["holds"]
    assert (far.pforge("approve", slip, cwd=mine.root).returncode, mine.read()) == (0, MENDED)


def test_a_mounted_environment_whose_interpreter_is_elsewhere_still_gives_its_versions(far, project):
    with_environment(far, project.write({"tests/test_zones.py": ZONES}), "zoning==1.0")
    mounted = shutil.move(project.root, far.folder / "mounted" / "tram")
    (mounted / ".venv/bin/python").unlink()
    (mounted / ".venv/bin/python").symlink_to("/on/the/host/python")
    result = far.fix(mounted)
    assert (result["status"], result["passed"], rebuilt(far, result["job"])) == ("fixed", 3, {True})


def test_a_package_that_cannot_be_had_blocks_the_job_and_a_local_one_is_never_looked_up(far, project, tmp_path):
    with_environment(far, project, write_wheel(tmp_path, "zoning", "1.0", {"zoning.py": "MINE = 1\n"}))
    project.write({"tests/test_fares.py": "import zoning\n" + TESTS})
    result = far.json("fix", "--fleet", cwd=project.root)
    assert (result["status"], "imports `zoning`" in result["message"]) == ("blocked", True)
    assert any("ran without zoning" in note for note in result["notes"])
    uv(
        far,
        "pip",
        "install",
        "--python",
        project.root / ".venv",
        "-f",
        tmp_path,
        write_wheel(tmp_path, "rare", "3", {}).name[:4],
    )
    result = far.json("fix", "--fleet", cwd=project.root)
    assert (result["status"], "recorded versions" in result["message"], "rare" in result["message"]) == (
        "blocked",
        True,
        True,
    )


def test_a_workers_cache_keeps_only_what_is_recent(tmp_path):
    files = [tmp_path / folder / name for folder in ("objects", "proofs", "reviews") for name in ("old", "new")]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.touch()
        os.utime(file, (0, 0) if file.name == "old" else None)
    tidy_cache(FleetSettings(worker_cache=tmp_path))
    assert [file.name for file in files if file.exists()] == ["new"] * 3


def test_self_repair_warms_the_caches_of_a_new_worker(far, project):
    assert far.json("fix", "--fleet", cwd=with_environment(far, project).root)["status"] == "fixed"
    worker = far.worker("fixer", processes=1, PFORGE_WORKER_CACHE=str(cache := far.home / "empty"))
    try:
        wait_for(lambda: list(cache.glob("environments/*/ready-1")))
        wait_for(lambda: any(blob.read_bytes() == BROKEN.encode() for blob in cache.glob("objects/[!.]*")))
    finally:
        worker.terminate()
        worker.wait()
