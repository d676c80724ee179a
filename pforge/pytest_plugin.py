"""`pytest --pforge`. Every pytest run beside pForge loads this, so it imports nothing that pytest has not."""

import os
import subprocess
import sys

import pytest

FLAG = "--pforge"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(FLAG, action="store_true", help="if tests fail, have pForge look for a patch; no file changes")


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    if not (config.getoption(FLAG) and terminalreporter.stats.keys() & {"failed", "error"}):
        return
    terminalreporter.section("pForge")
    terminalreporter.flush()
    color = "always" if terminalreporter.hasmarkup else "never"
    command = [sys.executable, "-P", "-m", "pforge", "fix", f"--python={sys.executable}", f"--color={color}"]
    arguments = [one for one in map(os.fspath, config.invocation_params.args) if one != FLAG]
    done = subprocess.run([*command, "--", *arguments], cwd=config.invocation_params.dir, stdout=subprocess.PIPE)
    terminalreporter.write(done.stdout.decode(errors="replace"))
