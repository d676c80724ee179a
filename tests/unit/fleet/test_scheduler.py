"""How a fleet is shared out, and what self-repair makes of its vital signs."""

from pforge.agents.base_agent import seal
from pforge.agents.self_repair_agent import SelfRepairAgent, Vitals
from pforge.fleet.scheduler import Ticket, Worker, next_jobs, resize, room
from pforge.messaging import amp
from pforge.messaging.capabilities import Authority
from pforge.orchestrator.state import fold


def worker(name, agents=("fixer",), processes=1, most=4, **facts):
    return Worker(id=name, name=name, agents=list(agents), processes=processes, most=most, **facts)


def tickets(projects, since=0):
    return [Ticket(f"{project}{number}", project, since + number / 100) for number, project in enumerate(projects)]


def test_projects_take_turns_and_each_keeps_its_order():
    assert [ticket.job for ticket in next_jobs(tickets("aaabbc"), tickets("b"), 5)] == ["a0", "c5", "a1", "b3", "a2"]


def test_room_grows_with_the_fixers_and_shrinks_with_entropy():
    fixers = [worker("a"), worker("b"), worker("c", ["planner"])]
    assert [room(fixers[:1], [], 0, 0), room(fixers, [], 0, 0), room(fixers, [], 0, 0.9)] == [8, 16, 9]


def test_long_jobs_make_room_for_new_ones_until_they_are_a_crowd():
    assert [room([], tickets("a" * count), now, 0) for count, now in ((4, 1), (4, 60), (16, 60))] == [0, 4, 0]


def test_a_backlog_is_shared_among_the_pools_that_serve_it_up_to_their_size():
    workers = [
        worker("a", working=["fixer"]),
        worker("b", most=2),
        worker("c", ["planner"]),
        worker("d", resizable=False),
    ]
    assert resize(workers, {"fixer": 6}) == {"a": 2, "b": 1}


def test_only_an_idle_pool_shrinks_and_never_to_nothing():
    workers = [worker("a", processes=3, idle=True), worker("b", processes=3), worker("c", idle=True)]
    assert resize(workers, {}) == {"a": -1}


def test_workers_that_share_a_name_cannot_be_told_apart_and_are_left_alone():
    assert not resize([worker("a"), worker("a")], {"fixer": 9})


def test_self_repair_hurries_a_shard_that_starves_and_leaves_one_that_only_waits():
    authority = Authority(b"key")
    (opened,) = seal(authority, "job", amp.USER, amp.OPEN, [amp.JobOpened(project="", request="")])
    state, delivery = (
        fold("job", [amp.Entry(agent=amp.USER, cause=amp.OPEN, messages=[opened])]),
        f"recovery:{opened.id}",
    )
    agent = SelfRepairAgent(authority)
    agent.on_startup()

    def actions(waited, **where):
        return [found.action for found in agent.diagnose(Vitals(opened.at + waited, [state], **where))]

    assert [actions(1, deferred=[delivery]), actions(60, deferred=[delivery])] == [[], ["hurry"]]
    assert [actions(60, in_flight=[delivery]), actions(1)] == [[], ["resend"]]
