"""The topology of docker-compose.yml, run as plain processes."""

from contextlib import closing

import pytest

from harness.compose_system import PASSWORDS, ComposeSystem, compose_services
from harness.probe.watching import WITH_PROBE, enqueue, marked_by, runs_a_task
from harness.running_system import RunningSystem, is_healthy
from qms.runtime.processes import wait_until

pytestmark = pytest.mark.xdist_group("compose")


@pytest.fixture(scope="module")
def system(redis_installed):
    with ComposeSystem(env=WITH_PROBE) as system:
        yield system


@pytest.mark.parametrize("name", PASSWORDS)
def test_no_password_has_a_default(name):
    with pytest.raises(KeyError, match=name):
        compose_services(dict.fromkeys(set(PASSWORDS) - {name}, "given"))


def test_the_file_overrides_no_setting_of_the_site():
    services = compose_services(dict.fromkeys(PASSWORDS, "given")).values()
    fixed = {name for service in services if "env_file" in service for name in service["environment"]}
    assert fixed == {"DATABASE_URL", "DATABASE_OWNER_URL", "CELERY_BROKER_URL"}


def test_the_sites_settings_are_taken_as_written():
    services = compose_services(dict.fromkeys(PASSWORDS, "given")).values()
    assert {file.get("format") for service in services for file in service.get("env_file", [])} == {"raw"}


def test_both_queues_and_the_scheduler_work(system):
    enqueue(system, "mark.delay('short'); mark.apply_async(['long'], queue='fits')")
    assert marked_by(system, "short") != marked_by(system, "long")
    assert marked_by(system, "daily")


def test_the_running_parts_are_not_the_owner(system):
    with system.sql() as sql:
        roles = sql.execute("SELECT DISTINCT usename FROM pg_stat_activity WHERE client_addr IS NOT NULL")
        assert roles.fetchall() == [("qms_app",)]


def test_enqueueing_fails_while_the_broker_is_down_and_workers_resume_after(system):
    # A busy worker, with its next task already fetched, does not notice the outage until it takes that one up.
    enqueue(system, "stay_busy.delay(); mark.apply_async(['fetched'], queue='fits')")
    marked_by(system, "busy")
    system.kill("valkey")
    (system.data_dir / "busy.mark").unlink()
    with pytest.raises(RuntimeError, match=r"kombu\.exceptions\.OperationalError"):
        runs_a_task(system)
    assert wait_until(lambda: "onnection" in system.output, 30)
    system.start_part("valkey")

    assert wait_until(system.every_worker_listens, 90)
    assert runs_a_task(system)
    assert wait_until(lambda: all(map(is_healthy, system.urls)), 90)
    assert not [password for password in system.passwords.values() if password in system.output]


def test_a_running_system_is_backed_up_and_restored_only_into_an_empty_database(system, tmp_path):
    system.python("from harness.probe.records import write_and_seal; write_and_seal('evidence')")
    system.run("backup", tmp_path / "backup.zip")

    with closing(RunningSystem(env=system.env)) as same_database:
        refused = same_database.run("restore", tmp_path / "backup.zip", check=False)
    assert "The database has tables" in refused.stderr

    with closing(ComposeSystem()) as new:
        new.start_servers()
        assert "1 stored files" in new.run("restore", tmp_path / "backup.zip").stdout
