"""Nothing is lost, and nothing is done twice."""

import signal

import billiard
import psutil

from faults import Chaos, closings, poisoned, slipped
from fleets import green, kill_tree, logged
from pforge.fleet.queues import UNACKED
from pforge.workers.pool import Pool, install
from pforge.workers.transport import Channel
from support import COMMAND, MENDED, gated, wait_for


def test_jobs_end_right_under_every_kind_of_fault_and_a_poison_job_fails_alone(fleet, tmp_path):
    projects = [slipped(tmp_path, number) for number in range(2)]
    chaos = Chaos(fleet, seed=1)
    poison, jobs = fleet.call(poisoned(tmp_path).root), {fleet.call(project.root): project for project in projects}
    outcome = chaos.run({**jobs, poison: None}, pause=2, faults=4, seconds=300)
    assert (len(outcome.faults), len(chaos.survivors())) == (4, 2)
    assert outcome.results[poison]["status"] == "blocked"
    assert "died 5 times in pforge.observer.observe" in outcome.results[poison]["message"]
    for job, project in jobs.items():
        project.git("apply", outcome.results[job]["patch"])
        assert (project.read(), closings(fleet, job)) == (MENDED, 1)
    assert fleet.hub.tally.totals().statuses == {"fixed": 2, "blocked": 1}


def test_the_task_of_a_killed_worker_goes_to_another_without_beat(fleet, project):
    first, gate = fleet.worker(processes=1), gated(green(project))
    job = fleet.call(project.root)
    wait_for(lambda: "observer" in (report := fleet.report_of(first)).working and fleet.hub.roster.last_jobs(report.id))
    wait_for(lambda: fleet.hub.redis.keys("pforge:lease:*observer*"))
    fleet.kill(first)
    gate.touch()
    second = fleet.worker(processes=1)
    assert fleet.result(job)["status"] == "green"
    wait_for(lambda: f"{first.name}/" in fleet.incidents() and "has died" in fleet.incidents())
    lines = [line for event in ("task_retried", "worker_lost", "job_ended") for line in logged(second, event)]
    assert [job in line for line in [*logged(first, "job_started"), *lines]] == [True] * 4
    assert fleet.json("status")["entropy"] > 0 == fleet.state(job).entropy


def test_a_long_task_is_neither_taken_back_nor_run_twice_over_a_restart_of_redis(fleet, project):
    worker, gate = fleet.worker(), gated(green(project))
    client = fleet.spawn([*COMMAND, "fix", "--fleet"], cwd=project.root)
    wait_for(lambda: "observer" in fleet.report_of(worker).working)
    ((tag, taken),) = wait_for(
        lambda: len(held := fleet.hub.redis.zrange(f"{UNACKED}-index", 0, -1, withscores=True)) == 1 and held
    )
    wait_for(lambda: fleet.hub.redis.zscore(f"{UNACKED}-index", tag) > taken + 1)
    fleet.restart_redis()
    wait_for(lambda: "Connection to broker lost" in worker.said())
    gate.touch()
    assert (client.wait(120), worker.poll()) == (0, None)
    assert "cut short" not in fleet.incidents()


def test_a_full_redis_ends_no_worker_and_the_job_goes_on_when_there_is_room(fleet, project):
    worker, gate = fleet.worker(processes=1), gated(project)
    client = fleet.spawn(
        [*COMMAND, "fix", "--fleet", "--apply", "--output-format", "json"],
        cwd=project.root,
        PFORGE_FD3=str(told := fleet.home / "told"),
    )
    wait_for(lambda: "observer" in fleet.report_of(worker).working)
    fleet.hub.redis.config_set("maxmemory", 1)
    late = fleet.worker(processes=1, wait=False)
    gate.touch()
    wait_for(lambda: not fleet.report_of(worker))  # its report has run out, after eight seconds
    wait_for(lambda: "Redis is full" in late.said() or late.poll() is not None)
    assert (worker.poll(), late.poll()) == (None, None)
    wait_for(lambda: "waiting for room in Redis" in told.read_text())
    refused = fleet.pforge("fix", "--fleet", cwd=project.root)
    assert (refused.returncode, "is full" in refused.stderr, "maxmemory" in refused.stderr) == (2, True, True)
    fleet.hub.redis.config_set("maxmemory", 0)
    assert (client.wait(120), project.read()) == (0, MENDED)
    fleet.joined(worker)
    fleet.joined(late)


def test_a_task_that_ends_while_redis_is_full_frees_its_place(fleet):
    with fleet.app.connection_for_read() as connection:
        channel = Channel(connection.transport)
        for _ in range(2):
            fleet.app.send_task("pforge.fixer.warm", ignore_result=True)
        done, lost = channel.basic_get("fixer"), channel.basic_get("fixer")
        channel.basic_qos(prefetch_count=2)
        fleet.hub.redis.config_set("maxmemory", 1)
        done.ack()
        lost.reject(requeue=True)
        assert channel.qos.can_consume_max_estimate() == 2
        fleet.hub.redis.config_set("maxmemory", 0)
        channel.close()


def test_self_repair_sends_again_what_the_queues_have_lost(fleet, project):
    opener = fleet.worker("recovery", processes=1)
    opened = fleet.call(green(project).root)
    wait_for(lambda: fleet.hub.queues.backlog()["observer"])
    opener.terminate()
    opener.wait()
    called = fleet.call(project.root)
    assert fleet.hub.redis.delete("observer", "recovery") == 2
    fleet.worker(processes=1)
    assert [fleet.result(job)["status"] for job in (opened, called)] == ["green", "green"]
    assert f"Job {opened[:8]} had stalled" in fleet.incidents()
    assert f"The call of job {called[:8]} was lost" in fleet.incidents()


def test_after_a_redis_that_kept_nothing_the_sender_is_told_and_the_fleet_works_on(fleet, project):
    worker, gate = fleet.worker(), gated(green(project))
    client = fleet.spawn([*COMMAND, "fix", "--fleet"], cwd=project.root)
    wait_for(lambda: "observer" in fleet.report_of(worker).working)
    fleet.restart_redis(forgetting=True)
    assert (client.wait(60), "Redis has lost the job" in client.said()) == (2, True)
    gate.touch()
    job = fleet.fix(project.root)["job"]
    assert (fleet.state(job).closed.status, fleet.hub.store.jobs()) == ("green", [job])


def test_a_killed_engine_is_replaced_and_ctrl_c_cancels_the_job(fleet, project):
    def engines():
        return [one for child in psutil.Process(worker.pid).children() for one in child.children()]

    worker, _ = fleet.worker(processes=1), gated(project)
    client = fleet.spawn([*COMMAND, "fix", "--fleet"], cwd=project.root)
    wait_for(lambda: any(event.type == "task_started" and event.source == "observer" for event in fleet.events()))
    (engine,) = engines()
    kill_tree(engine.pid)
    wait_for(lambda: set(engines()) - {engine})
    client.send_signal(signal.SIGINT)
    assert client.wait(60) == 130
    assert fleet.result(*fleet.hub.store.jobs())["stopped"] == "cancelled"


def test_a_pool_whose_pipes_are_all_taken_makes_more_for_a_new_process():
    pool = Pool.__new__(Pool)
    pool.synack, pool._queues = False, {"pipes": "a process that has died"}
    fresh = pool.get_process_queues()
    assert (pool._queues[fresh], pool.get_process_queues()) == (None, fresh)


def test_a_pool_forks_even_where_billiard_would_spawn():
    billiard.set_start_method("spawn", force=True)
    install()
    assert billiard.get_start_method() == "fork"
