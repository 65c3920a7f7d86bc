"""A backup is one zip file: a snapshot of the database, and the keys that are kept outside it."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import connection
from psycopg.conninfo import make_conninfo

from qms.runtime import Refusal, binaries, schema, system
from qms.runtime.folder import (
    CHAIN_HEAD,
    CHAIN_KEY,
    DEMO_CREDENTIALS,
    SECRET_KEY,
    UNFINISHED_RESTORE,
    DataFolder,
    write_once,
)
from qms.runtime.postgres import Postgres
from qms.runtime.scratch import scratch_file

FORMAT = 1
MANIFEST = "manifest.json"
SNAPSHOT = "database.dump"
KEPT_FILES = (CHAIN_HEAD, CHAIN_KEY, SECRET_KEY, DEMO_CREDENTIALS)
SCRIPT_HEADER_LINES = 30
_START_OF_ROWS = re.compile(rb"(\nCOPY public\.[^\t\n]+ FROM stdin);\n")
"""No row looks like this: its values have tabs between them, and their own line breaks are escaped."""


def back_up(folder: DataFolder, target: Path) -> None:
    if target.exists():
        raise Refusal(f"{target} exists, and a backup never overwrites. Give another name.")
    version, pg_dump = binaries.closest("pg_dump", _server_version())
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
            _running(pg_dump, *_as_owner(), "--format=custom", "--compress=1") as dump,
        ):
            assert dump.stdout
            shutil.copyfileobj(dump.stdout, snapshot)
        lacking = sorted({CHAIN_KEY, CHAIN_HEAD} - set(archive.namelist()))
    if lacking:
        raise Refusal(
            f"{target} holds the records, but their audit trail cannot be verified from it: "
            f"{folder.path} has no {' and no '.join(lacking)}."
        )


@contextmanager
def restored(folder: DataFolder, source: Path) -> Iterator[None]:
    """Fill an unused folder and an empty database from a backup, migrate it, and keep it open for the block.

    Until that is done the folder holds a mark, which every other command refuses. So a restore that was killed
    leaves nothing that could be started, and can be run again.
    """
    manifest = _checked_manifest(source)
    kind = "demo" if manifest["demo"] else system.real_kind()
    mark = folder.path / UNFINISHED_RESTORE
    with system.exclusively(folder), zipfile.ZipFile(source) as archive, ExitStack() as database:
        is_retry = mark.exists()
        if not is_retry and any(path.exists() for path in (folder.cluster, *_files_of(folder))):
            raise Refusal(
                f"{folder.path} holds a system, and a restore never overwrites. Give a new --data-dir."
            )
        write_once(mark, b"")
        try:
            _clear(folder)
            folder.claim(kind)
            for name in set(KEPT_FILES) & set(archive.namelist()):
                write_once(folder.path / name, archive.read(name))
            with system.making_database(folder, kind, manifest["postgres"]):
                system.use_folder(folder, kind)
            database.enter_context(system.database(folder))
            _load_once(archive, manifest["postgres"], mark)
            is_retry = True  # The records are in. Whatever fails from here on, they are not forgotten.
            schema.migrate()
        except BaseException:
            database.close()
            if not is_retry:
                _clear(folder)
                mark.unlink()
            raise
        mark.unlink()
        yield


def _files_of(folder: DataFolder) -> list[Path]:
    return [folder.path / name for name in (*KEPT_FILES, "kind")]


def _clear(folder: DataFolder) -> None:
    Postgres(folder).remove_cluster()
    for path in _files_of(folder):
        path.unlink(missing_ok=True)


def _load_once(archive: zipfile.ZipFile, dumped_by: int, mark: Path) -> None:
    """Load the snapshot, unless the restore that was killed had already committed it to this database."""
    owner = settings.DATABASE_OWNER
    this_load = f"{archive.getinfo(SNAPSHOT).CRC} into {owner['HOST']}:{owner['PORT']}/{owner['NAME']}"
    with schema.as_owner():
        has_tables = bool(connection.introspection.table_names())
    if not has_tables:
        mark.write_text(this_load)
        with archive.open(SNAPSHOT) as snapshot:
            _load(snapshot, dumped_by)
    elif mark.read_text() != this_load:
        raise Refusal("The database has tables, and a restore never overwrites. Give an empty database.")


def _load(snapshot: IO[bytes], dumped_by: int) -> None:
    """Turn the snapshot into SQL and run it. The script has its own COMMIT, so one that is cut short loads nothing."""
    _, pg_restore = binaries.closest("pg_restore", dumped_by)
    # Roles may have other names here. The migration that follows grants the application its rights.
    as_sql = ("--file=-", "--single-transaction", "--no-owner", "--no-privileges")
    strictly = ("--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", f"--output={os.devnull}")
    with (
        ThreadPoolExecutor() as feeder,
        _running(pg_restore, *as_sql) as writer,
        _running(pg_restore.with_name("psql"), *_as_owner(), *strictly) as loader,
        suppress(BrokenPipeError),
    ):
        assert writer.stdin and writer.stdout and loader.stdin
        feeder.submit(_feed, snapshot, writer.stdin)
        header = b"".join(islice(writer.stdout, SCRIPT_HEADER_LINES))
        if _server_version() < 17:
            # From version 17 on, pg_restore always writes this line, which an older server refuses.
            header = header.replace(b"SET transaction_timeout = 0;", b"")
        loader.stdin.write(header)
        while lines := writer.stdout.read(1 << 16) + writer.stdout.readline():
            # Rows that are loaded frozen need not be written a second time when they are first read.
            loader.stdin.write(_START_OF_ROWS.sub(rb"\1 (FREEZE);\n", lines))


def _feed(source: IO[bytes], pipe: IO[bytes]) -> None:
    with pipe:
        shutil.copyfileobj(source, pipe)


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


def _as_owner() -> list[str]:
    """Return the options that connect a program as the owner. The password stays out of the list of processes."""
    owner: dict[str, Any] = settings.DATABASE_OWNER
    address = {"host": owner["HOST"], "port": owner["PORT"], "dbname": owner["NAME"], "user": owner["USER"]}
    parameters = {name: value for name, value in (address | owner.get("OPTIONS", {})).items() if value}
    return ["--no-password", f"--dbname={make_conninfo(**parameters)}"]


@contextmanager
def _running(program: Path, *options: str) -> Iterator[subprocess.Popen[bytes]]:
    password = str(settings.DATABASE_OWNER.get("PASSWORD") or "")
    process = subprocess.Popen(
        [program, *options],
        env=os.environ | ({"PGPASSWORD": password} if password else {}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    try:
        yield process
    except BaseException:
        process.kill()
        raise
    finally:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process.stdout:
            process.stdin.close()
        process.wait()
    if process.returncode:
        raise Refusal(f"{program.name} failed; the reason is above.")


@contextmanager
def _whole_or_absent(target: Path) -> Iterator[IO[bytes]]:
    try:
        with scratch_file(".qms-backup-", target.parent) as draft:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.rename(target)
    except OSError as error:
        raise Refusal(f"{target} could not be written: {error.strerror}.") from error
