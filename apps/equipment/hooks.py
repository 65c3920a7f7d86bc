from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.equipment import doubts
from apps.equipment.documents import SECTIONS
from apps.equipment.imports import FILES
from apps.equipment.models import Doubt, Equipment, LogEntry
from apps.equipment.workflows import WORKFLOWS
from qms import sdk

NO_FAILURE_STANDS = sdk.NoneOf(
    _("The failed calibration stands. Withdraw it first, if it was entered in error."),
    LogEntry.standing,
    "nonconformance",
)
NO_DOUBT_UNDER_A_PROTOCOL = sdk.NoneOf(
    _("Sign the result as standing, or as void."),
    Doubt.still_open,
    "result__card__sample__pull__study__protocol",
    sdk.Role.QA.label,
)
# As part of a queue's query, so many joins would take Postgres longer to plan than all the other queues.
NO_DOUBT_BEHIND_A_REPORT = sdk.Finds(
    lambda report: NO_DOUBT_UNDER_A_PROTOCOL.obstacles(report.protocol, sdk.User())
)
ADDED_NEEDS = [
    ("capa.nonconformance.cancel", NO_FAILURE_STANDS),
    ("stability.report.approve", NO_DOUBT_BEHIND_A_REPORT),
]

sdk.register(
    *WORKFLOWS,
    *FILES,
    *SECTIONS,
    doubts.REGISTER,
    doubts.CASE_RULES,
    sdk.AddedNeeds(lambda: ADDED_NEEDS),
    sdk.EquipmentUsed(doubts.doubt_new_results),
    sdk.ReleaseCondition.of(
        _("No result in doubt for its equipment"),
        sdk.NoneOf(lambda doubt: doubt.get_cause_display(), Doubt.still_open, "batch", sdk.Role.QA.label),
    ),
    sdk.Number(
        "overdue_equipment",
        _("Overdue calibration or maintenance"),
        _("Equipment that is not retired, and is past the due date of its calibration or its maintenance."),
        sdk.select(Equipment, overdue=True),
        by={"area": "area"},
        on_dashboard=True,
    ),
)
THE_ENTRY = ["equipment__code", "kind", "at"]
sdk.register(
    sdk.ExceptionKind(
        "doubt.decided",
        _("Result in doubt for its equipment"),
        Doubt,
        Q(new__has_key="status"),
        about=["result__characteristic__name", "result__value", "equipment__code", "cause"],
        shows=["status"],
    ),
    sdk.ExceptionKind(
        "logbook.withdrawn",
        _("Logbook entry withdrawn"),
        LogEntry,
        Q(new__has_key="status"),
        about=THE_ENTRY,
        shows=["status"],
    ),
    sdk.ExceptionKind(
        "logbook.late", _("Logbook entry made late"), LogEntry, sdk.entered_late("at"), "INSERT", THE_ENTRY
    ),
)
