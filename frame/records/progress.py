"""How far some work in another process is.

Nothing that a transaction writes can be seen until it ends, and a snapshot cannot write. Its connection's name can
be seen at once, and it goes with the connection if the worker dies.
"""

from django.db import connection


def report(work: str, percent: int) -> None:
    """Call it in a transaction. The report ends with that."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('application_name', %s, true)", [f"qms {work} {percent}"])


def percent_done(work: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT application_name FROM pg_stat_activity "
            "WHERE datname = current_database() AND application_name LIKE %s",
            [f"qms {work} %"],
        )
        found = cursor.fetchone()
    return int(found[0].split()[-1]) if found else 0
