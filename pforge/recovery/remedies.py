"""Applies remedies to an environment with uv, until nothing is wrong or nothing more helps."""

import os
import re
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pforge.errors import PForgeError
from pforge.records.environment import Problem, RemedyName
from pforge.recovery.declared_dependencies import FOR_TESTS, Files
from pforge.recovery.diagnosis import Prerequisites, Stock
from pforge.recovery.installer import Installer
from pforge.recovery.inventory import stock_of
from pforge.recovery.locks import read_lock
from pforge.recovery.neighbours import neighbours, workspace_of
from pforge.recovery.tools import NO_PROJECT, TIMEOUT, make_environment
from pforge.sandbox.builds import Builds

NO_ENVIRONMENT = Problem(check="interpreter", cause="The project has no environment.", remedy="env_create")
PYTHON_VERSION = re.compile(r"((c?python|pypy|graalpy)[-@]?)?[<>=!~\d][\w.<>=!~,*+ -]*")


@dataclass
class Remedies:
    """Repairs one environment. A build may write to `root` and its neighbours, and cannot read what is `hidden`.

    In an environment that pForge manages (`is_managed`), a stale lock file is ignored. In the user's, it is renewed.
    """

    root: Path
    environment: Path
    builds: Builds
    is_managed: bool
    hidden: Sequence[Path] = ()
    seconds: float = TIMEOUT

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + min(self.seconds, TIMEOUT)
        self._failure = f"What {self.root.name} declares cannot be installed"
        self.python = self.environment / "bin/python"
        self.applied: list[RemedyName] = []
        self.setbacks: list[str] = []

    def run(self) -> list[Problem]:
        """Returns what is still wrong. Each remedy may bring out new problems, and none is tried twice on the same."""
        writable, seconds = neighbours(self.root), self._deadline - time.monotonic()
        files = Files.under(self.root)
        self._installer = Installer(files, self.root, self.environment, self.builds, writable, self.hidden, seconds)
        with self._installer:
            return self._mend()

    def _mend(self) -> list[Problem]:
        tried = set[tuple[str | None, str]]()
        while True:
            self._wanted = Prerequisites(Files.under(self.root))
            stock = stock_of(str(self.python), self.root, self._wanted.declared.name) if self.python.exists() else None
            problems = self._wanted.problems(stock) if stock else [NO_ENVIRONMENT]
            mendable = filter(self.can_mend, problems)
            fresh = [problem for problem in mendable if (problem.remedy, problem.package) not in tried]
            if not fresh or not (remedy := fresh[0].remedy):
                return problems
            mended = [problem for problem in fresh if problem.remedy == remedy]
            tried.update((remedy, problem.package) for problem in mended)
            before = self._interpreter_files()
            self._apply(remedy, mended, stock)
            if stock and self._interpreter_files() != before:
                cause = f"{self._failure}: a build has changed the environment's interpreter or its links."
                raise PForgeError(cause, "If you trust the change, make the environment with `pforge doctor --apply`.")
            if remedy not in self.applied:
                self.applied.append(remedy)

    def _interpreter_files(self) -> dict[Path, str | bytes]:
        """The files that an untrusted build must not change: pForge later uses this environment unconfined."""
        found: dict[Path, str | bytes] = {}
        for path in () if self.builds.trusted else self.environment.rglob("*"):
            if path.is_symlink():
                found[path] = os.readlink(path)
            elif (path.name == "pyvenv.cfg" or path.suffix == "._pth") and path.is_file():
                found[path] = path.read_bytes()
        return found

    def can_mend(self, problem: Problem) -> bool:
        """The user's environment is never thrown away, and only uv's lock is rewritten."""
        if problem.remedy == "env_create":
            return not self.environment.exists()
        if problem.remedy == "env_relock":
            return self.is_managed or (self.root / "uv.lock").exists()
        return problem.remedy is not None

    def _apply(self, remedy: RemedyName, problems: list[Problem], stock: Stock | None) -> None:
        declared = self._wanted.declared
        if stock is None:
            choice, folder = self._choice_of_python()
            left = max(self._deadline - time.monotonic(), 1)
            make_environment([*choice, self.environment], folder, "An environment cannot be made", left)
        elif remedy == "env_relock":
            if not self.is_managed:
                self._installer.lock("uv.lock cannot be renewed")
        elif remedy == "pkg_resolve":
            wanted = {dependency.name for dependency in declared.wanted}
            more = filter(None, (problem.requirement for problem in problems if problem.package not in wanted))
            self._install([*declared.arguments, *more], stock)
        else:
            self._install_project(stock)

    def _choice_of_python(self) -> tuple[list[str], Path]:
        """The options for `uv venv`, and the folder to run it in."""
        files, allowed = self._wanted.files, self._wanted.declared.python
        if self.builds.trusted:
            # uv reads `.python-version` and `requires-python` itself, and not the other ways to say it.
            named = allowed and not files.toml("pyproject.toml", "project", "requires-python")
            return [f"--python={allowed}"] if named and not files.has(".python-version") else [], self.root
        # A project can name any program as its Python, or a place to download one from, and uv would run it.
        # So of a change that is under review, uv is told a version and nothing else.
        pins = (files.text(os.path.join(folder, ".python-version")) for folder in ("", workspace_of(files)))
        asked = [line.strip() for pin in pins for line in pin.splitlines()]
        versions = [] if os.environ.get("UV_PYTHON") else [*filter(PYTHON_VERSION.fullmatch, [*asked, allowed.strip()])]
        return ["--no-project", *(f"--python={version}" for version in versions[:1])], NO_PROJECT

    def _install_project(self, stock: Stock) -> None:
        """A failure is only a setback, since the bug that the job is to fix may be what stops the build."""
        declared = self._wanted.declared
        try:
            self._install(["-e", f".[{','.join(declared.extras or FOR_TESTS)}]", *declared.arguments], stock)
        except PForgeError as error:
            self.setbacks.append(error.cause.replace(self._failure, "The project itself cannot be built"))

    def _install(self, wanted: list[str], stock: Stock) -> None:
        """Installs the locked versions. What a stale lock does not fit is resolved anew, and all if that fails."""
        lock = self._wanted.lock or read_lock(Files.under(self.root / workspace_of(self._wanted.files)))
        stale = [dependency.name for dependency in self._wanted.unlocked(stock, lock)]
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".txt") as pins:
            print(*(lock.pins(but=stale) if lock else []), sep="\n", file=pins, flush=True)
            try:
                self._installer.install([*wanted, f"--constraints={pins.name}"], self._failure)
            except PForgeError:
                if not stale:
                    raise
                self._installer.install(wanted, self._failure)
