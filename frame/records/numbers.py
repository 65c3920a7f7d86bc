"""Record numbers such as NC-2027-0001."""

from datetime import date

from django.db import connection
from django.utils import timezone


def next_numbers(prefix: str, count: int = 1, on: date | None = None) -> list[str]:
    """Draw numbers from that year's sequence. They never repeat, and a rollback leaves a gap."""
    series = f"{prefix}-{(on or timezone.localdate()).year}"
    with connection.cursor() as cursor:
        cursor.execute("SELECT qms_next_numbers(%s, %s)", [series, count])
        return [f"{series}-{number:04}" for (number,) in cursor.fetchall()]
