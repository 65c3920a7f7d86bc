"""A backup is one zip file: a snapshot of the database, and the keys that are kept outside it."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import connection
from psycopg.conninfo import make_conninfo

from qms.runtime import Refusal, binaries, schema, system
from qms.runtime.folder import CHAIN_HEAD, CHAIN_KEY, DEMO_CREDENTIALS, SECRET_KEY, DataFolder, write_once
from qms.runtime.postgres import Postgres

FORMAT = 1
MANIFEST = "manifest.json"
SNAPSHOT = "database.dump"
KEPT_FILES = (CHAIN_HEAD, CHAIN_KEY, SECRET_KEY, DEMO_CREDENTIALS)


def back_up(folder: DataFolder, target: Path) -> None:
    if target.exists():
        raise Refusal(f"{target} exists, and a backup never overwrites. Give another name.")
    version, pg_dump = binaries.find("pg_dump", _server_version())
    manifest = {
        "format": FORMAT,
        "made_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "demo": settings.IS_DEMO,
        "postgres": version,
    }
    with _whole_or_absent(target) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest))
        # The head goes first. One copied later could name an entry that the snapshot lacks.
        for name in KEPT_FILES:
            with suppress(FileNotFoundError):
                archive.writestr(name, (folder.path / name).read_bytes())
        with (
            archive.open(SNAPSHOT, "w", force_zip64=True) as snapshot,
            _running(pg_dump, "--format=custom", "--compress=1") as dump,
        ):
            assert dump.stdout
            shutil.copyfileobj(dump.stdout, snapshot)


def restore(folder: DataFolder, source: Path) -> None:
    """Fill an unused folder and an empty database from a backup, or leave both as they were."""
    manifest = _checked_manifest(source)
    kind = "demo" if manifest["demo"] else system.real_kind()
    made = [folder.path / name for name in (*KEPT_FILES, "kind")]
    with system.exclusively(folder), zipfile.ZipFile(source) as archive:
        if any(path.exists() for path in (folder.cluster, *made)):
            raise Refusal(
                f"{folder.path} holds a system, and a restore never overwrites. Give a new --data-dir."
            )
        try:
            folder.claim(kind)
            for name in set(KEPT_FILES) & set(archive.namelist()):
                write_once(folder.path / name, archive.read(name))
            system.load_settings(folder, kind)
            if settings.DATABASE_IS_EMBEDDED:
                Postgres(folder).create_cluster(manifest["postgres"])
            with system.database(folder), archive.open(SNAPSHOT) as snapshot:
                _load(snapshot, manifest["postgres"])
        except BaseException:
            shutil.rmtree(folder.cluster, ignore_errors=True)
            for path in made:
                path.unlink(missing_ok=True)
            raise


def _load(snapshot: IO[bytes], dumped_by: int) -> None:
    with schema.as_owner():
        if connection.introspection.table_names():
            raise Refusal("The database has tables, and a restore never overwrites. Give an empty database.")
    _, pg_restore = binaries.find("pg_restore", dumped_by)
    # Roles may have other names here. The migration that follows grants the application its rights.
    options = ("--single-transaction", "--no-owner", "--no-privileges")
    with _running(pg_restore, *options) as loader, suppress(BrokenPipeError):
        assert loader.stdin
        shutil.copyfileobj(snapshot, loader.stdin)


def _checked_manifest(source: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(source) as archive:
            archive.getinfo(SNAPSHOT)
            if damaged := archive.testzip():
                raise Refusal(f"{source} is damaged: {damaged} fails its checksum.")
            manifest = json.loads(archive.read(MANIFEST))
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise Refusal(f"{source} is not a whole backup made by `qms backup`: {error}") from error
    if manifest.get("format") != FORMAT:
        raise Refusal(f"{source} was made by a later version of this product. Restore it with that version.")
    return manifest


def _server_version() -> int:
    connection.ensure_connection()
    return connection.connection.info.server_version // 10_000


@contextmanager
def _running(program: Path, *options: str) -> Iterator[subprocess.Popen[bytes]]:
    """Run one of Postgres's programs as the owner. The password stays out of the list of processes."""
    owner: dict[str, Any] = settings.DATABASE_OWNER
    address = {"host": owner["HOST"], "port": owner["PORT"], "dbname": owner["NAME"], "user": owner["USER"]}
    parameters = {name: value for name, value in (address | owner.get("OPTIONS", {})).items() if value}
    process = subprocess.Popen(
        [program, "--no-password", f"--dbname={make_conninfo(**parameters)}", *options],
        env=os.environ | ({"PGPASSWORD": owner["PASSWORD"]} if owner.get("PASSWORD") else {}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    try:
        yield process
    except BaseException:
        process.kill()
        raise
    finally:
        process.communicate()
    if process.returncode:
        raise Refusal(f"{program.name} failed; the reason is above.")


@contextmanager
def _whole_or_absent(target: Path) -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".qms-backup-") as scratch:
            draft = Path(scratch, "draft")
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.rename(target)
    except OSError as error:
        raise Refusal(f"{target} could not be written: {error.strerror}.") from error
