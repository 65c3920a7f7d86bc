"""Changes to the schema, which only the owner role may make."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest.mock import patch

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

from qms.runtime import Refusal
from qms.runtime.folder import CHAIN_HEAD

MIGRATION_LOCK = 0x716D735F6D6967  # "qms_mig"


@contextmanager
def as_owner() -> Iterator[None]:
    """Make Django's connection the owner's for a while."""
    application = dict(connection.settings_dict)
    connection.close()
    connection.settings_dict.update(settings.DATABASE_OWNER)
    try:
        yield
    finally:
        connection.close()
        connection.settings_dict.update(application)


def migrate() -> None:
    with as_owner():
        # Machines that start together take turns. Closing the connection releases the lock.
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        is_empty = not connection.introspection.table_names()
        if is_empty:
            _refuse_lost_records()
        with _rebuilding_only_what_changed() if is_empty else nullcontext():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


@contextmanager
def _rebuilding_only_what_changed() -> Iterator[None]:
    """Make a first migration several times quicker. A test compares its schema with that of Django's own way.

    After each operation Django builds anew the class of every model that is linked to the changed one, at any
    remove, which here is all of them. Creating tables needs only the changed one.
    """

    def only_itself(state: Any, app_label: str, model_name: str, delay: bool = False) -> set[tuple[str, str]]:
        state.is_delayed = True  # Django then rebuilds them all before it runs a migration's Python code.
        return {(app_label, model_name)}

    with patch.object(ProjectState, "_find_reload_model", only_itself):
        yield


def _refuse_lost_records() -> None:
    """An empty database beside a chain that has entries would start as a healthy site without its records."""
    head = settings.DATA_DIR / CHAIN_HEAD
    if head.exists() and json.loads(head.read_text())["position"]:
        raise Refusal(
            f"{settings.DATA_DIR} belongs to a site with records, but the database is empty. "
            "Check DATABASE_URL, or restore a backup into a new --data-dir."
        )


def require_migrated() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Refusal("The database is not set up for this version. Run `qms manage migrate` first.")
