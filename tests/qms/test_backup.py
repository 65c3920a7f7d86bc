import stat
import zipfile
from contextlib import closing

import pytest

from tests.running_system import RunningSystem

pytestmark = pytest.mark.xdist_group("backup")

FINGERPRINT = """
from apps.records.models import AuditEntry, StoredFile
print(list(AuditEntry.objects.order_by("id").values_list()), list(StoredFile.objects.values_list()))
"""


@pytest.fixture(scope="module")
def original():
    """A stopped system with a stored file and a sealed trail, on the bundled Postgres."""
    with closing(RunningSystem(env={"QMS_POSTGRES_BIN": "bundled"})) as system:
        system.python("from tests.qms.probe.records import write_and_seal; write_and_seal('Prüfprotokoll')")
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
