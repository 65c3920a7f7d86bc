"""The entries of a record's story that a reviewer must see first. Each app declares its own kinds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Case, DateTimeField, F, Q, Value, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.db.models.lookups import LessThan

from frame.audit.finding import CORRECTS
from frame.audit.stories import Sql, select_for, story_sql
from frame.records.models import AuditEntry, User
from frame.registry import Hook

LATE_AFTER = timedelta(days=3)
"""Long enough for Friday's work to be entered on Monday."""

# One row for the whole story, joined to the first entries of each kind. A correction is a new row, so its old
# values are those with which the corrected row was made.
_EXCEPTIONS = """
    WITH entries AS MATERIALIZED (
        SELECT entry.* FROM ({story}) AS story, LATERAL (
            SELECT id, {kind} AS kind FROM records_auditentry
            WHERE row_id = story.row_id AND table_name = story.table_name OFFSET 0
        ) AS entry
    ), exceptions AS (
        SELECT *, row_number() OVER (PARTITION BY kind ORDER BY id) AS place, count(*) OVER (PARTITION BY kind) AS alike
        FROM entries WHERE kind IS NOT NULL
    )
    SELECT total, last, kind, alike, found.* FROM (SELECT count(*) AS total, max(id) AS last FROM entries) AS extent
    LEFT JOIN exceptions ON place <= %s LEFT JOIN LATERAL (
        SELECT (SELECT full_name FROM {people} WHERE username = actor), json_build_object(
            'id', id, 'actor', actor, 'reason', reason, 'operation', operation, 'table_name', table_name,
            'row_id', row_id, 'owner_table', owner_table, 'owner_id', owner_id, 'new', new, 'old', coalesce(old, (
                SELECT new FROM records_auditentry WHERE table_name = entry.table_name AND operation = 'INSERT'
                AND row_id = coalesce({corrected})::bigint LIMIT 1
            ))
        ), at FROM records_auditentry AS entry WHERE id = exceptions.id OFFSET 0
    ) AS found ON true ORDER BY exceptions.id
"""


@dataclass(frozen=True, eq=False)
class ExceptionKind(Hook):
    """Picks audit entries. One that fits several kinds is of the kind that was registered first."""

    key: str
    """Stored with each review, so it never changes."""
    label: Any
    model: Any = None
    """Whose entries. None means any record's."""
    where: Q = field(default_factory=Q)
    """On `AuditEntry`. The `old` and `new` of a change hold only the columns that changed."""
    operation: str = "UPDATE"
    """`INSERT`, `UPDATE` or `DELETE`. Empty means any."""
    about: Sequence[str] = ()
    """Paths from the row to the values that name it."""
    shows: Sequence[str] = ()
    """The fields whose old and new values are shown. Give a relation with the path to its name: `lot__code`.

    With neither `about` nor `shows`, the entry is told whole, as on the trail.
    """

    @property
    def picks(self) -> Q:
        narrowing = {"table_name": self.model and self.model._meta.db_table, "operation": self.operation}
        return Q(**{name: value for name, value in narrowing.items() if value}) & self.where


def entered_late(column: str) -> Q:
    """Match a new row that was stored long after the time that this column gives."""
    return Q(LessThan(Cast(KT(f"new__{column}"), DateTimeField()), F("at") - LATE_AFTER))


class Found(NamedTuple):
    kind: ExceptionKind
    entry: AuditEntry
    full_name: str


@dataclass(frozen=True)
class Exceptions:
    entries: int
    """How many the whole story has."""
    last_entry: int
    counts: dict[ExceptionKind, int]
    found: list[Found]


def exceptions_of(table: str, pk: int, most_of_a_kind: int = 2**31) -> Exceptions:
    """Go through a record's whole story in one query. Every exception is counted, and the first are returned."""
    sql, values = _exceptions_sql(table)
    rows = select_for(pk, (sql, (*values, most_of_a_kind)))
    kinds = {kind.key: kind for kind in ExceptionKind.all()}
    counts, found = {}, []
    for _total, _last, key, alike, full_name, columns, at in rows:
        if key:
            counts[kinds[key]] = alike
            found.append(Found(kinds[key], AuditEntry(at=at, **columns), full_name or ""))
    return Exceptions(rows[0][0], rows[0][1] or 0, counts, found)


@lru_cache(maxsize=50)
def _exceptions_sql(table: str) -> Sql:
    # Also the kinds of an app that is switched off: what happened while it ran still happened.
    kinds = Case(*(When(kind.picks, then=Value(kind.key)) for kind in ExceptionKind.all()))
    query = AuditEntry.objects.annotate(kind=kinds).query
    kind, kind_values = query.get_compiler(connection=connection).compile(query.annotations["kind"])
    story, story_values = story_sql(table)
    corrected = ", ".join(f"entry.new ->> '{column}'" for column in CORRECTS)
    sql = _EXCEPTIONS.format(story=story, kind=kind, corrected=corrected, people=User._meta.db_table)
    return sql, (*story_values, *kind_values)
