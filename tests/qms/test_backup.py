import json
import shutil
import stat
import zipfile
from contextlib import closing

import pytest

from harness.compose_system import ComposeSystem
from harness.running_system import QMS, RunningSystem, spawn
from qms.runtime import binaries
from qms.runtime.processes import wait_until
from qms.runtime.schema import MIGRATION_LOCK

pytestmark = pytest.mark.xdist_group("backup")

FINGERPRINT = """
from frame.records.models import AuditEntry, StoredFile
print(list(AuditEntry.objects.order_by("id").values_list()), list(StoredFile.objects.values_list()))
"""


@pytest.fixture(scope="module")
def original():
    """A stopped system with a stored file and a sealed trail, on the bundled Postgres."""
    with closing(RunningSystem(env={"QMS_POSTGRES_BIN": "bundled"})) as system:
        system.python("from harness.probe.records import write_and_seal; write_and_seal('Prüfprotokoll')")
        system.run("backup", system.scratch / "backup.zip")
        yield system


@pytest.fixture
def backup(original):
    return original.scratch / "backup.zip"


@pytest.fixture
def empty():
    with closing(RunningSystem()) as system:
        yield system


def test_a_restored_system_has_the_same_records_and_keys_and_verifies(original, backup, empty):
    assert "Intact" in empty.run("restore", backup).stdout
    assert "Prüfprotokoll" in empty.python(FINGERPRINT) == original.python(FINGERPRINT)
    for name in ("chain.key", "chain-head.json", "secret.key"):
        assert (empty.data_dir / name).read_bytes() == (original.data_dir / name).read_bytes()


def test_a_backup_is_private(backup):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_nothing_is_overwritten(original, backup, command):
    before = backup.read_bytes(), (original.data_dir / "chain.key").read_bytes()
    refused = original.run(command, backup, check=False)
    assert refused.returncode == 1
    assert "never overwrites" in refused.stderr
    assert before == (backup.read_bytes(), (original.data_dir / "chain.key").read_bytes())
    assert (original.data_dir / "postgres" / "PG_VERSION").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "is not a whole backup"),
        (
            lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:],
            "database.dump fails its checksum",
        ),
    ],
    ids=["cut short", "one bit changed"],
)
def test_a_damaged_backup_is_refused(backup, empty, tmp_path, damage, message):
    (tmp_path / "damaged.zip").write_bytes(damage(backup.read_bytes()))
    refused = empty.run("restore", tmp_path / "damaged.zip", check=False)
    assert refused.returncode == 1
    assert message in refused.stderr
    assert not empty.data_dir.exists()


def test_a_restore_that_fails_half_way_leaves_no_system(backup, empty, tmp_path):
    with zipfile.ZipFile(backup) as whole, zipfile.ZipFile(tmp_path / "half.zip", "w") as half:
        for name in whole.namelist():
            half.writestr(name, whole.read(name)[:9000])
    refused = empty.run("restore", tmp_path / "half.zip", check=False)
    assert "pg_restore failed" in refused.stderr
    assert {path.suffix for path in empty.data_dir.iterdir()} == {".lock", ".log"}


def test_a_backup_made_before_anything_is_sealed_holds_the_chains_key(empty):
    empty.run("manage", "migrate")
    empty.run("backup", empty.scratch / "first.zip")
    assert {"chain.key", "chain-head.json"} <= set(zipfile.ZipFile(empty.scratch / "first.zip").namelist())


def test_a_folder_that_has_lost_its_database_does_not_start_empty(original, empty):
    shutil.copytree(original.data_dir, empty.data_dir, ignore=shutil.ignore_patterns("postgres"))
    assert "but the database is empty" in empty.run("serve", "--port", 0, check=False, timeout=120).stderr


@pytest.fixture
def server():
    """A site's own database server, of the oldest version here, and a new data folder."""
    oldest = binaries.closest("postgres", binaries.OLDEST_VERSION)[1].parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QMS_POSTGRES_BIN", str(oldest) if oldest not in binaries.bundled() else "bundled")
        site = ComposeSystem(env={"QMS_POSTGRES_BIN": "bundled"})
        site.postgres.start()
    with closing(site):
        yield site


def test_an_old_server_takes_a_backup_by_the_newest_tools_and_is_backed_up_by_the_closest(backup, server):
    def dumped_by(file):
        return json.loads(zipfile.ZipFile(file).read("manifest.json"))["postgres"]

    assert dumped_by(backup) >= 17
    assert "Intact" in server.run("restore", backup).stdout
    server.run("backup", server.scratch / "own.zip")
    with server.sql() as sql:
        version = sql.info.server_version // 10_000
    assert dumped_by(server.scratch / "own.zip") == (16 if version <= 16 else dumped_by(backup))


def kill_restore(system, backup, when):
    restore = spawn([*QMS, "restore", backup, "--data-dir", system.data_dir], system.log, system.env)
    assert wait_until(when, 120)
    restore.kill()
    restore.wait()
    for command in (["serve", "--port", 0], ["verify"]):
        assert "did not finish" in system.run(*command, check=False, timeout=120).stderr


def test_a_killed_restore_does_not_start_and_can_be_run_again(backup, empty):
    kill_restore(empty, backup, (empty.data_dir / "postgres").exists)
    assert "1 stored files" in empty.run("restore", backup).stdout


def test_a_restore_killed_after_its_records_reached_the_server_can_be_run_again(backup, server):
    with server.sql() as sql:
        sql.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        kill_restore(server, backup, lambda: sql.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
    assert "1 stored files" in server.run("restore", backup).stdout
