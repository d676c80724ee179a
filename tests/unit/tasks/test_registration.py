"""The tasks' names, queues and options, which callers and queued messages depend on."""

import re
import subprocess
import sys

import pytest

from pforge.fleet.settings import FleetSettings
from pforge.messaging.subscriptions import SUBSCRIPTIONS
from pforge.tasks import names
from pforge.tasks.base import register
from pforge.workers.client import FleetApp
from pforge.workers.pump import Pump

FAMILIES = {
    "recovery": ["prepare", "open"],
    "observer": ["observe", "tick", "run_share"],
    "efficiency_analyst": ["assess"],
    "predictor": ["predict"],
    "planner": ["plan"],
    "fixer": ["search", "warm"],
    "spec_oracle": ["check", "review", "scrutinize"],
    "conflict_detector": ["blame"],
    "backtracker": ["retract"],
    "misfit": ["measure"],
    "false_piece": ["find"],
    "summarizer": ["summarize", "cancel"],
    "intent_router": [],
    "self_repair": ["sweep", "collect", "warm", "mend"],
}
AGENT_TASKS = {f"pforge.{agent}.{verb}": agent for agent, verbs in FAMILIES.items() for verb in verbs}
USER_TASKS = {
    "pforge.fix": "recovery",
    "pforge.review": "recovery",
    "pforge.tidy": "recovery",
    "pforge.ask": "intent_router",
}


def tasks_of(app):
    return {name: task for name, task in app.tasks.items() if name.startswith("pforge.")}


@pytest.fixture(scope="module")
def app():
    """Nothing connects to a broker, and no task runs."""
    app = FleetApp(FleetSettings())
    app.conf.task_acks_late = True
    register(app, pytest.fail, pytest.fail)
    return app


def test_tasks_keep_their_names_and_queues(app):
    routes = {name: app.amqp.router.route({}, name)["queue"].name for name in tasks_of(app)}
    assert routes == AGENT_TASKS | USER_TASKS
    assert [queue.name for queue in app.conf.task_queues] == list(FAMILIES)


def test_a_task_is_in_the_module_of_its_agent_or_in_entries(app):
    modules = {name: task.__module__.removeprefix("pforge.tasks.") for name, task in tasks_of(app).items()}
    assert modules == AGENT_TASKS | dict.fromkeys(USER_TASKS, "entries")


def test_each_docstring_lists_the_topics_that_the_routing_table_gives_its_task(app):
    docstrings = {name: task.__doc__ for name, task in tasks_of(app).items() if task.__doc__.startswith("Hears")}
    heard = {name: tuple(re.findall(r"[A-Z]+\.[A-Z_]+", text)) for name, text in docstrings.items()}
    assert heard == {subscription.task: subscription.topics for subscription in SUBSCRIPTIONS}


def test_every_name_that_code_sends_is_registered(app):
    sent = {value for value in vars(names).values() if isinstance(value, str) and value.startswith("pforge.")}
    assert sent - tasks_of(app).keys() == {names.__name__, names.__package__}


def test_tasks_keep_their_options(app):
    def tasks_without(option):
        return {name for name, task in tasks_of(app).items() if not getattr(task, option)}

    assert tasks_without("ignore_result") == {*USER_TASKS, names.OPEN, names.MEND}
    assert tasks_without("send_events") == {names.SWEEP, names.TICK}
    optional = {names.SWEEP, names.TICK, names.COLLECT, names.WARM_CACHES, names.WARM_ENGINE, names.RUN_SHARE}
    assert tasks_without("acks_late") == optional


def test_the_embedded_mode_has_the_tasks_that_hear_messages():
    assert tasks_of(Pump()._app).keys() == {subscription.task for subscription in SUBSCRIPTIONS}


def test_the_embedded_mode_does_not_pay_for_importing_redis():
    code = "import sys, pforge.workers.pump as pump; pump.Pump(); print('redis' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
