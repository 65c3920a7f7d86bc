"""A time zone among other words, as in a header or a cell's format."""

import re

ZONE = re.compile(
    r"(?:(?<![A-Za-z])|(?=UTC|GMT))"
    r"(?:(?P<name>(?i:UTC|GMT)|(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific)/[A-Za-z_/]+"
    r"|(?i:(?:eastern|central|mountain|pacific|european)(?: time|(?= ?(?:[()\]]|$)))|(?:standard|daylight|summer) time)"
    r"|[ECMP][SD]T|[CEW]ES?T|MES?Z|[BIJK]ST|A[ECW][SD]T|(?<=[(\[])(?:Z|[A-Z]{1,3}T)(?=[)\]]))(?![A-Za-z])"
    r"|(?=[-+−]\d\d:?\d\d))(?: ?(?P<offset>[-+−]\d\d?(?::?[0-5]\d)?))?"
)


def zone_in(header: str) -> tuple[str, str] | None:
    """Return the name and the offset in a header such as `Date Time, GMT-05:00`."""
    found = ZONE.search(header)
    return (found["name"] or "", found["offset"] or "") if found else None
