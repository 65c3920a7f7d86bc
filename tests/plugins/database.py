"""A private Postgres for each test process, started by the first test that needs a database.

Migrations run as the owner and tests as the application's role, as they do in service.
"""

import pytest
from django.conf import settings
from django.db import connections
from django.test import TransactionTestCase

from qms.runtime.folder import CHAIN_HEAD, OWNER_ROLE, RECORDS_DATABASE, DataFolder
from qms.runtime.postgres import Postgres
from qms.runtime.schema import migrate


@pytest.fixture(scope="session")
def postgres():
    server = Postgres(DataFolder(settings.DATA_DIR), throwaway=True)
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def django_db_setup(postgres, django_test_environment, django_db_blocker):
    with django_db_blocker.unblock():
        migrate()
    with postgres.connect() as superuser:
        superuser.execute(f"CREATE DATABASE migrated TEMPLATE {RECORDS_DATABASE}")

    def start_afresh(test_case):
        # Django would TRUNCATE, which the audit triggers refuse, and lose the rows that migrations made.
        connections.close_all()
        with postgres.connect() as superuser:
            superuser.execute(f"DROP DATABASE {RECORDS_DATABASE} WITH (FORCE)")
            superuser.execute(f"CREATE DATABASE {RECORDS_DATABASE} TEMPLATE migrated OWNER {OWNER_ROLE}")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", start_afresh)
        yield


@pytest.fixture(autouse=True)
def _forget_chain_head():
    """The head is a file, so it outlives the entries that a test rolls back."""
    yield
    (settings.DATA_DIR / CHAIN_HEAD).unlink(missing_ok=True)


@pytest.fixture
def superuser_sql(postgres, transactional_db):
    """A connection that goes around the product, with triggers off. It sees only what is committed."""
    with postgres.connect(RECORDS_DATABASE) as connection:
        connection.execute("SET session_replication_role = replica")
        yield connection
