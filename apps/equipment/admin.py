from typing import Any

from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from apps.equipment.documents import used_for
from apps.equipment.models import Doubt, Equipment, LogEntry
from apps.equipment.workflows import is_overdue
from qms import sdk

DUE = ["calibration_due_on", "maintenance_due_on"]
ENTRY_COLUMNS = ["self", "at", "kind", "text", "batch", "recorded_by", "nonconformance", "status"]
DOUBT_COLUMNS = ["self", "result__measured_at", "result__verdict", "cause", "status"]


@admin.register(Equipment)
class EquipmentAdmin(sdk.RecordAdmin):
    menu = sdk.Menu(sdk.LABORATORY, 70, roles=(sdk.Role.ANALYST, sdk.Role.AUDITOR))
    about = _("Instruments and machines. Results, streams and nonconformances name them by their codes.")
    columns = ["code", "name", "type", "area", "place", "status", *DUE, "lateness"]
    facts = ["name", "type", "serial_number", "area", "place", "calibration_days", "maintenance_days", *DUE]
    badges = ["status", "lateness"]
    filters = [
        "status",
        "type",
        ("area", sdk.AreaFilter()),
        *DUE,
        ("overdue", sdk.ConditionFilter(_("Overdue"), is_overdue)),
    ]
    shortcuts = [(_("Overdue"), "overdue=true"), (_("Out of service"), "status=out_of_service")]
    search_fields = ["code", "name", "type", "serial_number"]
    ordering = ["code"]

    @admin.display(description=_("Overdue"))
    def lateness(self, equipment: Equipment) -> sdk.Badge | None:
        return sdk.Badge(_("Overdue"), "bad") if equipment.is_overdue else None


@admin.register(LogEntry)
class LogEntryAdmin(sdk.RecordAdmin):
    columns = ["at", "equipment", "kind", "text", "done_by", "batch", "recorded_by", "status"]
    facts = [*columns[:-1], "recorded_at", *DUE, "nonconformance", "source_system"]
    badges = ["status"]
    filters = ["equipment", "kind", "at", "status"]
    search_fields = ["text"]
    search_rank = None


@admin.register(Doubt)
class DoubtAdmin(sdk.RecordAdmin):
    about = _("Results from equipment that failed its calibration, was overdue or was out of service.")
    columns = [
        "result",
        "result__card",
        "equipment",
        "result__measured_at",
        "cause",
        "nonconformance",
        "status",
    ]
    facts = [
        *columns[:-1],
        "result__limit__requirement",
        "result__verdict",
        "its_batch",
        "reason",
        "decided_by",
    ]
    badges = ["status"]
    filters = ["equipment", "cause", "status", ("nonconformance", "nonconformance__number")]
    search_rank = None

    @admin.display(description=_("Its batch is"))
    def its_batch(self, doubt: Doubt) -> Any:
        return doubt.batch and doubt.batch.get_status_display()

    def cells(self, records: Any) -> list[list[Any]]:
        """The first column leads to this record, so it must not be a link to the result."""
        return [[str(result), *others] for result, *others in super().cells(records)]


@sdk.panel(Equipment, 10)
def results_in_doubt(equipment: Equipment, user: sdk.User) -> sdk.Panel | None:
    waiting = Doubt.still_open().filter(equipment=equipment)
    return sdk.latest_table(
        _("Results in doubt"), waiting, DOUBT_COLUMNS, Doubt.list_url(equipment=equipment.code)
    )


@sdk.panel(Equipment, 20)
def logbook(equipment: Equipment, user: sdk.User) -> sdk.Panel | None:
    entries = equipment.logbook.order_by("-at", "-pk")
    return sdk.latest_table(
        _("Latest in the logbook"), entries, ENTRY_COLUMNS, LogEntry.list_url(equipment=equipment.code)
    )


@sdk.panel(Equipment, 30)
def results(equipment: Equipment, user: sdk.User) -> sdk.Panel | None:
    latest, fields = equipment.results.order_by("-measured_at"), ["self", "card", "measured_at", "verdict"]
    return sdk.latest_table(
        _("Latest results"), latest, fields, sdk.Result.list_url(equipment=equipment.code)
    )


@sdk.panel(Equipment, 40)
def nonconformances(equipment: Equipment, user: sdk.User) -> sdk.Panel | None:
    cases = sdk.Nonconformance.objects.filter(equipment__iexact=equipment.code).order_by("-pk")
    whole_list = sdk.Nonconformance.list_url(equipment=equipment.code)
    return sdk.latest_table(_("Latest nonconformances"), cases, ["self", "title", "status"], whole_list)


@sdk.panel(Equipment, 50)
def streams(equipment: Equipment, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(_("Streams"), equipment.streams, ["self", "last_at"])


@sdk.panel(Doubt, 10)
def its_equipment(doubt: Doubt, user: sdk.User) -> sdk.Panel | None:
    entries = LogEntry.deciding().filter(equipment=doubt.equipment_id).order_by("-at", "-pk")
    whole_list = LogEntry.list_url(equipment=doubt.equipment.code)
    return sdk.latest_table(
        _("Calibration, maintenance and service"), entries, ["at", "kind", "text"], whole_list
    )


@sdk.panel(sdk.Nonconformance, 15)
def since_the_last_good_calibration(case: sdk.Nonconformance, user: sdk.User) -> sdk.Panel | None:
    if case.origin != Doubt.Cause.FAILED or not user.has_role(*Doubt.readers):
        return None
    return sdk.records_table(
        _("Results since the last good calibration"),
        Doubt.objects.filter(nonconformance=case).order_by("pk"),
        DOUBT_COLUMNS,
        empty=_("No result of that time names this equipment."),
        links=[sdk.Link(_("Show all"), Doubt.list_url(nonconformance=case.number))],
    )


@sdk.panel(sdk.Result)
def doubts_of_a_result(result: sdk.Result, user: sdk.User) -> sdk.Panel | None:
    fields = ["self", "cause", "status", "reason"]
    return sdk.records_table(_("Put in doubt by its equipment"), Doubt.objects.filter(result=result), fields)


@sdk.panel(sdk.Batch, 45)
def equipment_used(batch: sdk.Batch, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(
        _("Equipment"), sdk.Kept(batch.pk, lambda pk: used_for([pk])), ["self", "name", "status"]
    )
