"""The plugin behind `pytest --pforge`. Every pytest run loads it, so it imports only what pytest already has."""

import os
import subprocess
import sys

import pytest

FLAG = "--pforge"
PROJECT_FILES = ("pyproject.toml", "setup.py")  # pytest's root may also be a folder of tests or of settings


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(FLAG, action="store_true", help="if tests fail, have pForge look for a patch; no file changes")


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    is_worker = hasattr(config, "workerinput")  # an xdist worker, whose summary nobody sees
    if is_worker or not (config.getoption(FLAG) and terminalreporter.stats.keys() & {"failed", "error"}):
        return
    here, root = config.invocation_params.dir, config.rootpath
    is_outside = not here.is_relative_to(root) and any((root / name).exists() for name in PROJECT_FILES)
    terminalreporter.section("pForge")
    terminalreporter.flush()
    color = "always" if terminalreporter.hasmarkup else "never"
    command = [sys.executable, "-P", "-m", "pforge", "fix", f"--python={sys.executable}", f"--color={color}"]
    arguments = [argument for argument in map(os.fspath, config.invocation_params.args) if argument != FLAG]
    folder = root if is_outside else here
    done = subprocess.run([*command, str(folder), "--", *arguments], cwd=here, stdout=subprocess.PIPE)
    terminalreporter.write(done.stdout.decode(errors="replace"))
