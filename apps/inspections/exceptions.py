"""What the review of a batch's audit trail shows first, of its results."""

from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.inspections.models import Assessment, InspectionCard, LabInvestigation, Result
from apps.products.forms import BATCH_DETAILS
from apps.products.models import Batch, Consumption
from frame.audit.exceptions import ExceptionKind, entered_late
from frame.audit.stories import THIS
from frame.records.models import AuditEntry

Kind, TEST = Assessment.Kind, "characteristic__name"
MEASURED = Q(new__is_calculated=False)
THE_RESULT = [f"result__{TEST}", "result__value"]
THE_FAILURE = ["number", TEST, "reported"]
AFTER_RESULTS = Q(
    Exists(
        AuditEntry.objects.filter(
            owner_table=Batch._meta.db_table,
            owner_id=THIS,
            table_name=InspectionCard._meta.db_table,
            id__lt=OuterRef("id"),
        )
    )
)


def _new_result(key: str, label: Any, where: Q, *shows: str) -> ExceptionKind:
    return ExceptionKind(f"result.{key}", label, Result, where, "INSERT", [TEST], ["value", *shows])


def _assessed(kind: str, label: Any) -> ExceptionKind:
    of_this_kind = Q(Exists(Assessment.objects.filter(pk=OuterRef("owner_id"), kind=kind)))
    return ExceptionKind(
        f"result.{kind}", label, Assessment.results.through, of_this_kind, "INSERT", THE_RESULT
    )


EXCEPTIONS = [
    _new_result(
        "corrected",
        _("Value corrected"),
        MEASURED & Q(new__corrects_id__gt=0),
        *["verdict", "measured_at", "sample", "method", "analyst", "equipment"],
    ),
    _new_result("retest", _("Retest"), Q(new__purpose="retest"), "verdict", "measured_at"),
    _new_result("failed", _("Result out of specification"), Q(new__verdict="fail"), "measured_at"),
    _new_result("extra", _("Extra result"), MEASURED & Q(new__purpose="extra"), "verdict", "measured_at"),
    _new_result("late", _("Result entered late"), MEASURED & entered_late("measured_at"), "measured_at"),
    ExceptionKind(
        "result.removed", _("Result removed with its import"), Result, Q(), "DELETE", (), [TEST, "value"]
    ),
    ExceptionKind(
        "result.invalidated",
        _("Result invalidated"),
        LabInvestigation.invalidated.through,
        operation="INSERT",
        about=THE_RESULT,
    ),
    _assessed(Kind.WITHDRAWN, _("Result withdrawn")),
    _assessed(Kind.REVIEWED, _("Reviewed by someone who entered other values of the card")),
    _assessed(Kind.CONFIRMED, _("Queried value confirmed")),
    _assessed(Kind.ASSESSED, _("Extra or out-of-trend result assessed")),
    ExceptionKind(
        "result.designated",
        _("Reportable result chosen"),
        Assessment,
        Q(new__designated_id__gt=0),
        "INSERT",
        [f"designated__{TEST}", "designated__value"],
    ),
    ExceptionKind(
        "oos.decided",
        _("OOS investigation ended or reopened"),
        LabInvestigation,
        Q(new__has_key="status") & ~Q(old__status="phase_1", new__status="phase_2"),
        about=THE_FAILURE,
        shows=["status", "laboratory_cause"],
    ),
    ExceptionKind(
        "oos.rewritten",
        _("Laboratory checks rewritten"),
        LabInvestigation,
        Q(old__findings__regex=r"\w") | Q(old__laboratory_cause__regex=r"\w"),
        about=THE_FAILURE,
        shows=["findings", "laboratory_cause"],
    ),
    ExceptionKind(
        "card.changed",
        _("Card changed after its review was signed"),
        InspectionCard,
        Q(old__status=InspectionCard.Status.REVIEWED),
        about=["stage"],
        shows=["status", "verdict"],
    ),
    ExceptionKind(
        "batch.edited",
        _("Batch edited after results"),
        Batch,
        Q(new__has_any_keys=BATCH_DETAILS) & AFTER_RESULTS,
        shows=BATCH_DETAILS,
    ),
    ExceptionKind(
        "batch.lot_added",
        _("Lot added after results"),
        Consumption,
        AFTER_RESULTS,
        "INSERT",
        shows=["lot__code"],
    ),
]
