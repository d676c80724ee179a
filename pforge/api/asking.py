"""Turns a request in plain words into a command on one project."""

import secrets
import uuid

from pforge.agents.intent_router_agent import IntentRouterAgent
from pforge.api.history import find_job
from pforge.api.inbox import last_applied
from pforge.api.jobs import list_jobs
from pforge.api.project import Project
from pforge.errors import PForgeError
from pforge.intent.scope import selection
from pforge.llm.meter import Meter
from pforge.messaging.capabilities import Authority
from pforge.records.intents import NARROWED, OF_A_JOB, Answer, Intent
from pforge.snapshots.snapshot import source_paths


def understand(project: Project, text: str) -> Intent:
    agent = IntentRouterAgent(Authority(secrets.token_bytes(32)))
    agent.on_startup()
    meter = Meter(project.store, uuid.uuid4().hex, project.settings) if project.settings.model else None
    return agent.understand(text, meter)


def resolve_target(project: Project, intent: Intent) -> Answer:
    """Finds the tests or the job that the request means."""
    root, arguments = project.root, []
    if intent.kind in OF_A_JOB:
        intent = intent.model_copy(update={"job": _job_meant(project, intent)})
    elif intent.kind in NARROWED and intent.paths:
        arguments = selection(intent.paths, str(root), source_paths(root), lambda path: (root / path).read_bytes())
    is_local = intent.kind == "status" and not project.has_fleet
    return Answer.of(intent, ["jobs"] if is_local else intent.command(arguments))


def summary_of(project: Project, job: str) -> str:
    return next((listed.summary for listed in list_jobs(project) if listed.job == job), "")


def _job_meant(project: Project, intent: Intent) -> str:
    if intent.job:
        return find_job(project, intent.job)[1]
    if intent.kind == "undo":
        return last_applied(project)
    jobs = list_jobs(project)
    if intent.kind == "explain":
        if not jobs:
            raise PForgeError("There is no job to explain yet.", "`pforge fix` starts one.")
        return jobs[0].job
    pending = [job for job in jobs if job.patch == "pending"]
    if not pending:
        raise PForgeError("No patch is waiting.", "`pforge fix` looks for one.")
    if len(pending) > 1:
        listed = "\n".join(f"{job.job[:8]}  {job.summary}" for job in pending[:10])
        raise PForgeError(f"{len(pending)} patches are waiting. Which do you mean?", listed)
    return pending[0].job
