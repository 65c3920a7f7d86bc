from collections.abc import Iterator
from typing import Any

from django.db.models import OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.equipment import doubts, forms, services
from apps.equipment.models import Doubt, Equipment, LogEntry
from qms import sdk
from qms.sdk import Must, MustNot, Phrase, Queue, ReasonForm, Step

IN_SERVICE, OUT_OF_SERVICE, RETIRED = Equipment.Status
QA = (sdk.Role.QA,)
STAFF = (sdk.Role.ANALYST, sdk.Role.QA)
WRITERS = (*STAFF, sdk.Role.LAB_SYSTEM)
LOGBOOK = sdk.Scope("logbook", _("Write in equipment's logbooks"))
NOT_ITS_ANALYST = sdk.Sifted(
    sdk.Check(
        sdk.OWN_WORK, lambda doubt, user: user not in sdk.authors_of(sdk.Result.objects.filter(doubts=doubt))
    ),
    lambda user: sdk.none_by(user, sdk.Result.objects.filter(pk=OuterRef("result"))),
)


def is_overdue(user: sdk.User) -> Q:
    return Equipment.past_due() & ~Q(status=RETIRED)


def _on_a_doubt(pk: int) -> Iterator[Any]:
    for doubt in Doubt.objects.filter(pk=pk):
        yield list(doubt.alike.values_list("pk", flat=True))
        yield sdk.InspectionCard.objects.filter(results__doubts=doubt)
        yield LogEntry.deciding().filter(equipment=doubt.equipment_id)


EQUIPMENT = sdk.Workflow(
    Equipment,
    Step("add", _("Register equipment"), services.register_equipment, forms.NewEquipmentForm, who=STAFF),
    Step(
        "calibrate",
        _("Record a calibration"),
        services.record_calibration,
        forms.CalibrationForm,
        help=_("A failure takes it out of service, opens a nonconformance and holds every batch in doubt."),
        who=WRITERS,
        scope=LOGBOOK,
        due_if=[
            Must(
                "",
                lambda user: Equipment.falls_due("calibration") | Q(has_failed=True, status=OUT_OF_SERVICE),
            )
        ],
        prompt=_("Calibrate it."),
        queue=Queue("calibrations_due", _("Calibrations due")),
    ),
    Step(
        "maintain",
        _("Record maintenance"),
        services.record_maintenance,
        forms.MaintenanceForm,
        who=WRITERS,
        scope=LOGBOOK,
        due_if=[Must("", lambda user: Equipment.falls_due("maintenance"))],
        prompt=_("Carry out its maintenance."),
        queue=Queue("maintenance_due", _("Maintenance due")),
    ),
    Step(
        "log",
        _("Write in the logbook"),
        services.add_note,
        forms.NoteForm,
        who=WRITERS,
        scope=LOGBOOK,
        only_adds=True,
    ),
    Step(
        "take-out",
        _("Take out of service"),
        services.take_out,
        forms.TakeOutForm,
        help=_("Each result that it gives from then on blocks release until QA has assessed it."),
        who=STAFF,
        source=[IN_SERVICE],
        target=OUT_OF_SERVICE,
    ),
    Step(
        "return",
        _("Return to service"),
        services.return_to_service,
        ReasonForm,
        who=QA,
        source=[OUT_OF_SERVICE, RETIRED],
        target=IN_SERVICE,
        barred=[sdk.own_work("calibrated_by")],
        needs=[
            Must(_("Its last calibration failed. Record one that passes."), Q(has_failed=False)),
            MustNot(_("Its calibration or maintenance is overdue."), lambda user: Equipment.past_due()),
        ],
        due_if=[Must("", Q(status=OUT_OF_SERVICE))],
        signs=Phrase("equipment.returned", _("Returned to service")),
        prompt=_("Return it to service once it is fit, or retire it."),
        queue=Queue("equipment_to_return", _("Equipment out of service")),
    ),
    Step("edit", _("Edit"), form=forms.EquipmentForm, who=STAFF),
    Step(
        "schedule",
        _("Change the schedule"),
        services.change_schedule,
        forms.ScheduleForm,
        help=_("It counts from now on. What was measured while the equipment was overdue stays in doubt."),
        who=QA,
        signs=Phrase("equipment.scheduled", _("Schedule changed")),
    ),
    Step(
        "retire",
        _("Retire"),
        services.retire,
        ReasonForm,
        who=QA,
        source=[IN_SERVICE, OUT_OF_SERVICE],
        target=RETIRED,
        signs=Phrase("equipment.retired", _("Equipment retired")),
    ),
    open=[OUT_OF_SERVICE],
    event=sdk.EventKind("equipment.changed", _("Equipment changed state")),
)

ENTRIES = sdk.Workflow(
    LogEntry,
    Step(
        "withdraw",
        _("Withdraw as entered in error"),
        services.withdraw_entry,
        ReasonForm,
        help=_(
            "It stays visible, and no longer counts. Results that it put in doubt still need QA's signature."
        ),
        who=QA,
        source=[LogEntry.Status.STANDING],
        target=LogEntry.Status.WITHDRAWN,
        only_if=[Must(_("A step on the equipment undoes this."), Q(kind__in=LogEntry.WORK))],
        barred=[MustNot(sdk.OWN_WORK, lambda user: Q(kind=LogEntry.Kind.FAILED, recorded_by=user))],
        signs=Phrase("logbook.withdrawn", _("Logbook entry withdrawn")),
    ),
    open=[],
)

DOUBTS = sdk.Workflow(
    Doubt,
    Step(
        "stands",
        _("The result stands"),
        doubts.let_stand,
        forms.DecisionForm,
        who=QA,
        source=[Doubt.Status.OPEN],
        target=Doubt.Status.STANDS,
        barred=[NOT_ITS_ANALYST],
        signs=doubts.MEANINGS[Doubt.Status.STANDS],
        prompt=_("Sign the result as standing, or as void."),
        queue=Queue("results_in_doubt", _("Results in doubt for their equipment"), order=15),
    ),
    Step(
        "void",
        _("The result is void"),
        doubts.void,
        forms.DecisionForm,
        help=_(
            "This cannot be undone: the test must be entered again, with all its replicates. A released batch is "
            "flagged. A failure that its investigation has concluded still counts."
        ),
        who=QA,
        source=[Doubt.Status.OPEN, Doubt.Status.STANDS],
        target=Doubt.Status.VOID,
        barred=[NOT_ITS_ANALYST],
        signs=doubts.MEANINGS[Doubt.Status.VOID],
    ),
    open=[Doubt.Status.OPEN],
)

WORKFLOWS = [
    EQUIPMENT,
    ENTRIES,
    DOUBTS,
    sdk.Watch(
        "overdue_equipment",
        _("Overdue equipment"),
        where=is_overdue,
        is_urgent=True,
        model=Equipment,
        who=sdk.QUALITY_STAFF,
    ),
    sdk.Shows(Doubt, _on_a_doubt),
]
