"""Reads a project's pytest configuration, and the plugins that it implies."""

import re
from typing import Any

from pforge.recovery.declared_dependencies import Files

PYTEST_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")  # pytest takes these even if they are empty
# A plugin, with the options that pytest would not know without it, and the settings that it would ignore.
PLUGINS = {
    "pytest-asyncio": (r"--asyncio-mode", r"asyncio_\w+"),
    "pytest-benchmark": (r"--benchmark-[\w-]+", ""),
    "pytest-cov": (r"--cov[\w-]*|--no-cov", ""),
    "pytest-django": (r"--(ds|reuse-db|create-db|no-?migrations)", r"(?i:django_settings_module)"),
    "pytest-doctestplus": (r"--doctest-(plus|rst)", r"doctest_plus"),
    "pytest-env": ("", r"env"),
    "pytest-html": (r"--html", ""),
    "pytest-mypy": (r"--mypy", ""),
    "pytest-randomly": (r"--randomly-[\w-]+", ""),
    "pytest-rerunfailures": (r"--reruns[\w-]*", ""),
    "pytest-socket": (r"--(disable-socket|allow-hosts|allow-unix-socket)", ""),
    "pytest-timeout": (r"--timeout[\w-]*", ""),
    "pytest-xdist": (r"-n(\d+|auto|logical)?|--(numprocesses|dist)", ""),
}


def pytest_settings(files: Files) -> dict[str, Any]:
    """From the first file that has them, in pytest's own order."""
    if path := next(filter(files.has, PYTEST_FILES), None):
        return files.toml(path, "pytest") if path.endswith(".toml") else files.ini(path, "pytest")
    in_pyproject = files.toml("pyproject.toml", "tool", "pytest")
    return (
        in_pyproject.get("ini_options", in_pyproject)
        or files.ini("tox.ini", "pytest")
        or files.ini("setup.cfg", "tool:pytest")
    )


def words_of(setting: object) -> list[str]:
    return [word for part in (setting if isinstance(setting, list) else [setting or ""]) for word in str(part).split()]


def implied_plugins(settings: dict[str, Any]) -> dict[str, str]:
    """The plugins that the settings need, each with the option or the setting that shows it."""
    options = [word.partition("=")[0] for word in words_of(settings.get("addopts"))]
    return {
        plugin: word
        for plugin, (option, setting) in PLUGINS.items()
        for pattern, words in ((setting, settings), (option, options))
        for word in words
        if pattern and re.fullmatch(pattern, word)
    }
