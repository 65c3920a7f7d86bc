"""Equipment in a batch's package, a nonconformance's report and a product's review."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Upper
from django.utils.translation import gettext as _

from apps.equipment.models import Doubt, Equipment, LogEntry
from qms import sdk
from qms.sdk import blocks

DOUBT_FIELDS = {
    "self": 4,
    "result__measured_at": 2.4,
    "cause": 2,
    "status": 1.3,
    "reason": 3,
    "decided_by": 2,
}
ENTRY_FIELDS = {"equipment": 2, "at": 2.6, "kind": 2, "text": 4}


def used_for(batches: Any) -> QuerySet[Equipment]:
    """Return what gave these batches' results, sent their process data, or has them in its logbook."""
    results = sdk.Result.objects.filter(card__batch__in=batches, corrections=None).exclude(equipment="")
    machines = sdk.Stream.objects.filter(spans__batch__in=batches).values(upper=Upper("equipment"))
    return Equipment.objects.alias(upper_code=Upper("code"), upper_name=Upper("name")).filter(
        Q(upper_code__in=results.values(upper=Upper("equipment")))
        | Q(upper_code__in=machines)
        | Q(upper_name__in=machines)
        | Q(pk__in=LogEntry.standing().filter(batch__in=batches).values("equipment"))
    )


def _in_package(batch: sdk.Batch) -> Iterator[blocks.Block]:
    if not (used := used_for([batch])):
        return
    yield blocks.heading(_("Equipment"))
    yield blocks.records_table(used, {"code": 2, "name": 4, "serial_number": 4})
    if entries := LogEntry.standing().filter(batch=batch):
        yield blocks.listing(entries, "at", ENTRY_FIELDS)
    yield blocks.heading(_("Results put in doubt by their equipment"), 2)
    yield blocks.listing(Doubt.objects.filter(batch=batch), "pk", DOUBT_FIELDS)


def _in_report(case: sdk.Nonconformance) -> Iterator[blocks.Block]:
    if failures := LogEntry.objects.filter(nonconformance=case):
        yield blocks.heading(_("Failed calibration, and the results in doubt"), 2)
        yield blocks.listing(failures, "at", ENTRY_FIELDS | {"status": 1.6})
        yield blocks.listing(Doubt.objects.filter(nonconformance=case), "pk", DOUBT_FIELDS)


def _of_period(period: sdk.Period) -> tuple[QuerySet[Equipment], QuerySet[LogEntry], QuerySet[Doubt]]:
    used = period.fixed("equipment", used_for(period.batches))
    failures = LogEntry.standing().filter(period.holds("at"), equipment__in=used, kind=LogEntry.Kind.FAILED)
    return used, failures, Doubt.objects.filter(batch__in=period.batches)


def _in_review(period: sdk.Period) -> Iterator[blocks.Block]:
    used, failures, doubts = _of_period(period)
    if not used:
        return
    yield blocks.heading(_("Equipment"))
    yield blocks.listing(
        used, "code", {"code": 2, "name": 4, "status": 2, "calibration_due_on": 2, "maintenance_due_on": 2}
    )
    yield blocks.heading(_("Failed calibrations"), 2)
    yield blocks.listing(failures, "at", ENTRY_FIELDS | {"nonconformance": 2.2})
    yield blocks.heading(_("Results put in doubt by their equipment"), 2)
    yield blocks.listing(doubts, "pk", DOUBT_FIELDS)


def _figures(period: sdk.Period) -> Iterator[sdk.Figure]:
    used, failures, doubts = _of_period(period)
    if used:
        yield sdk.Figure("equipment", _("Equipment used"), used, grows=True)
        yield sdk.Figure("failed_calibrations", _("Failed calibrations"), failures)
        yield sdk.Figure("results_in_doubt", _("Results put in doubt by their equipment"), doubts, "status")


SECTIONS = [
    sdk.PackageSection(25, _in_package, lambda batch: Doubt.objects.filter(batch=batch)),
    sdk.CasesOfBatch(
        lambda batch: Doubt.objects.filter(batch=batch).values_list("nonconformance", flat=True)
    ),
    sdk.ReportSection(15, _in_report, lambda case: LogEntry.objects.filter(nonconformance=case)),
    sdk.ReviewSection(70, _in_review, figures=_figures),
]
