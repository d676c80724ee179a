"""Checks the environment before any test runs, and builds one for a project that has none."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from packaging.version import InvalidVersion, Version

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.errors import PForgeError
from pforge.messaging import amp
from pforge.records.environment import Environment, EnvironmentReport
from pforge.recovery.declared_dependencies import Files
from pforge.recovery.diagnosis import Prerequisites, Stock
from pforge.recovery.locks import Lock
from pforge.recovery.preparation import check_environment
from pforge.sandbox.builds import Builds
from pforge.validation.patch_check import seconds_until

CLOSING_SECONDS = 1.0  # of the time limit, kept for starting, reporting and cleaning up


class RecoveryAgent(BaseAgent):
    name = "recovery"
    capabilities = ("fs.read", "exec.test", "env.write")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        limit = context.request.settings.time_limit
        deadline = limit and limit - min(CLOSING_SECONDS, limit / 10)
        notes = self._provide(context, deadline and context.started + deadline)
        environment = check_environment(context.workspace, context.request.tree)
        if context.request.submission:
            return Reply([amp.ReviewRequested(environment=environment, deadline=deadline)])
        findings = self._diagnose(context, environment).model_copy(update={"notes": notes})
        ready = amp.EnvReady(environment=environment, findings=findings, tree=context.request.tree, deadline=deadline)
        return Reply([ready])

    def _provide(self, context: Context, deadline: float | None) -> list[str]:
        site = context.workspace.placement
        if not (site and site.provided):
            return []
        from pforge.recovery.managed_environment import provide

        context.workspace.require("env.write")
        provision = provide(Path(site.folder), Path(site.python), Builds.of(context.request), seconds_until(deadline))
        return provision.setbacks or ["The project has no environment, so the tests ran in one of pForge's own."]

    def _diagnose(self, context: Context, environment: Environment) -> EnvironmentReport:
        """Lists the environment's problems. Unreadable declarations do not stop the job: the tests may still run."""
        workspace, packages = context.workspace, environment.packages
        tree = workspace.tree(context.request.tree)
        known = set(tree.files())
        with contextlib.suppress(PForgeError):
            wanted = Prerequisites(Files(lambda path: workspace.read(tree, path) if path in known else None))
            problems = wanted.problems(Stock(environment.python_version, packages))
            moved = _moved(packages, wanted.lock, context.request.green_packages)
            return EnvironmentReport(problems=problems, moved=moved)
        return EnvironmentReport()


def _moved(packages: Mapping[str, str], lock: Lock | None, green: Mapping[str, str]) -> dict[str, str]:
    found = {}
    for name, version in packages.items():
        if green.get(name, version) != version:
            found[name] = f"it was {green[name]} when the suite was last green.{_warning(green[name], version)}"
        elif lock and name in lock.from_index and version not in lock.versions[name]:
            found[name] = f"{lock.path} has {lock.versions[name][0]}.{_warning(lock.versions[name][0], version)}"
    return found


def _warning(earlier: str, present: str) -> str:
    with contextlib.suppress(InvalidVersion):
        return " A downgrade would only hide that." if Version(earlier) < Version(present) else ""
    return ""
