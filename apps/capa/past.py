"""What has happened to a case so far, read from its audit trail.

The database writes the trail whichever path made a change, so no step can forget to name its author, and nobody
can take a rating back out of it.
"""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.capa.models import Hypothesis, Nonconformance
from apps.capa.models.nonconformance import FINDINGS, SERIOUS, severity
from frame.records.models import AuditEntry, User
from frame.site.kept_rows import Kept

TABLE = Nonconformance._meta.db_table
PLAN = Nonconformance.actions.through._meta.db_table
PARTS_OF_AN_INVESTIGATION = [Nonconformance.root_causes.through._meta.db_table, Hypothesis._meta.db_table]


def _values_given(case_id: Any, field: str) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(table_name=TABLE, row_id=case_id, new__has_key=field).order_by("pk")


def highest_risk(case: Nonconformance) -> str:
    """Return the highest rating that the case has ever had."""
    return max([case.risk, *_values_given(case.pk, "risk").values_list("new__risk", flat=True)], key=severity)


def was_rated(risk: str) -> Q:
    """Match the cases that have ever had this rating."""
    return Q(Exists(_values_given(OuterRef("pk"), "risk").filter(new__risk=str(risk))))


def ran_overdue() -> Q:
    """Match the closed cases whose investigation was concluded, or whose first action came, after the due date."""
    late = Q(at__date__gt=OuterRef("due_on"), at__date__lte=OuterRef("ended_on"))
    concluded = _values_given(OuterRef("pk"), "status").filter(new__status=str(Nonconformance.Status.ACTIONS))
    planned = AuditEntry.objects.filter(
        owner_table=TABLE, owner_id=OuterRef("pk"), table_name=PLAN, operation="INSERT"
    )
    had_a_plan = Exists(planned.filter(at__date__lte=OuterRef("due_on")))
    return Q(Exists(concluded.filter(late))) | Q(Exists(planned.filter(late)), ~had_a_plan)


def once_rated(case: Nonconformance) -> Any:
    """Return the name of a major or critical rating that the case has had and has no longer."""
    risk = highest_risk(case)
    return Nonconformance.Risk(risk).label if risk in SERIOUS and risk != case.risk else None


def standing_risk(case: Nonconformance) -> str:
    """Return the rating that it takes two people to lower.

    That is the case's own, unless one person lowered it alone, as release 0.1.0 allowed.
    """
    return case.risk if case.lowered_by_id else highest_risk(case)


def changes_to_investigation(case_id: Any) -> QuerySet[AuditEntry]:
    rewritten = Q(table_name=TABLE, row_id=case_id, operation="UPDATE", new__has_any_keys=[*FINDINGS, "whys"])
    parts = Q(owner_table=TABLE, owner_id=case_id, table_name__in=PARTS_OF_AN_INVESTIGATION)
    return AuditEntry.objects.filter(rewritten | parts)


def investigators(case: Nonconformance) -> list[User]:
    """Return everyone who has changed the investigation."""
    return list(Kept(case.pk, _investigators))


def _investigators(pk: int) -> QuerySet[User]:
    actors = changes_to_investigation(pk).values("actor")
    return User.objects.filter(username__in=actors).order_by("full_name")


def status_before_the_end(case: Nonconformance) -> str:
    """Return where a case stood when it was last closed or cancelled. One that came in as ended has no such stage."""
    earlier = _values_given(case.pk, "status").values_list("old__status", flat=True).last()
    return earlier or Nonconformance.Status.REPORTED
