import pytest

from pforge.errors import PForgeError
from pforge.settings import load_settings


def test_a_flag_beats_a_variable_which_beats_the_file(project, monkeypatch):
    project.configure("time-limit = 1\njobs = 1\nmemory_limit = 100")
    monkeypatch.setenv("PFORGE_TIME_LIMIT", "2")
    monkeypatch.setenv("PFORGE_JOBS", "2")
    monkeypatch.setenv("PFORGE_PASS_ENV", "A, B")
    settings = load_settings(project.root, {"time_limit": 3, "jobs": None})
    assert (settings.time_limit, settings.jobs, settings.memory_limit, settings.pass_env) == (3, 2, 100, ["A", "B"])


def test_isolated_ignores_the_file_and_show_settings_prints_what_is_left(project):
    project.configure("jobs = 3")
    assert [project.json("fix", "--show-settings", *flags)[1]["jobs"] for flags in ([], ["--isolated"])] == [3, None]


def test_a_byte_order_mark_and_crlf_change_nothing(project):
    project.write({"pyproject.toml": "[tool.pforge]\r\njobs = 3\r\n".encode("utf-8-sig")})
    assert load_settings(project.root, {}).jobs == 3


def test_an_error_names_where_the_value_came_from(project, monkeypatch):
    with pytest.raises(PForgeError, match=r"`services` in .*pyproject\.toml cannot be 'db'"):
        load_settings(project.configure('services = "db"').root, {})
    monkeypatch.setenv("PFORGE_SANDBOX", "none")
    with pytest.raises(PForgeError, match=r"PFORGE_SANDBOX cannot be 'none'.*bubblewrap"):
        load_settings(project.configure("").root, {})


@pytest.mark.parametrize("name", ["tool.pForge", "tool.p-forge", "tool.pfroge", "pforge", "tools.pforge"])
def test_a_misspelt_table_is_refused_with_its_right_name(tmp_path, name):
    (tmp_path / "pyproject.toml").write_text(f'[{name}]\nprotect = ["tram"]\n')
    with pytest.raises(PForgeError, match=f"{name}.* is not pForge's table") as refusal:
        load_settings(tmp_path, {})
    assert "[tool.pforge]" in refusal.value.remedy


def test_the_tables_of_other_tools_are_left_alone(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.forge]\nanvil = 1\n[tool.uv.sources.pforge]\npath = "."\n')
    assert load_settings(tmp_path, {}).protect == []
