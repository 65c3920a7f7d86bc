"""How far a running import is.

An import is one transaction, so nothing that it writes can be seen until it ends. Its connection's name can,
at once, and it goes with the connection if the worker dies.
"""

from django.db import connection

PHASES = {"survey": (0, 0), "read": (10, 20), "load": (30, 70)}
"""The percentage at which each phase starts, and how many it takes."""


def report(pk: int, phase: str, done: int, total: int) -> None:
    start, share = PHASES[phase]
    name = f"qms import {pk} {start + share * done // max(total, 1)}"
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('application_name', %s, true)", [name])


def percent_done(pk: int) -> int:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT application_name FROM pg_stat_activity "
            "WHERE datname = current_database() AND application_name LIKE %s",
            [f"qms import {pk} %"],
        )
        found = cursor.fetchone()
    return int(found[0].split()[-1]) if found else 0
