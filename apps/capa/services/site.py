"""Pick lists and time limits."""

from typing import Any

from django.db import connection
from django.utils.translation import gettext as _

from apps.capa.models import Action, Advisor, ListEntry, Nonconformance, TimeLimits
from apps.records.models import User
from apps.records.refusals import Refused
from apps.records.roles import Role
from apps.records.services.acting import acting, save, service

List = ListEntry.List
EDITORS = (Role.QA, Role.ADMINISTRATOR)
STARTING_LISTS = {
    List.TYPE: "Detected; Potential",
    List.SUSPECTED_OBJECT: "Equipment; Material; Method; Personnel; Premises or utilities; Documentation; "
    "Computer system; Product",
    List.REPORTED_CAUSE: "Breakdown; Procedure not followed; Procedure unclear; Defective material; Mix-up; "
    "Environmental conditions; Not known",
    List.DEPARTMENT: "Production; Packaging; Quality control; Quality assurance; Warehouse; Engineering; "
    "Supplier; Customer",
    List.CATEGORY: "Out-of-specification result; Process deviation; Equipment failure; Material defect; "
    "Contamination; Packaging or labelling error; Documentation error; Environmental excursion; Data integrity",
    List.ROOT_CAUSE: "Equipment wear or failure; Inadequate maintenance; Calibration; Inadequate procedure; "
    "Inadequate training; Human error; Supplier or material; Process design; Inadequate cleaning; "
    "Environment or utilities; Laboratory error; Software; Not established",
    List.ACTION_TYPE: "Repair or replace equipment; Change the maintenance plan; Recalibrate; Revise a procedure; "
    "Train staff; Supplier corrective action; Change the process; Add a control or check; Clean or sanitise; "
    "Revalidate",
}


def set_up_site(**signal: Any) -> None:
    """Give a new database its lists, its time limits and its advisor."""
    if TimeLimits._meta.db_table not in connection.introspection.table_names() or TimeLimits.objects.exists():
        return
    with acting("system:set-up", "Starting values"):
        TimeLimits.objects.create(pk=1)
        Advisor.objects.create(pk=1)
        ListEntry.objects.bulk_create(
            new_entry(pick_list, label)
            for pick_list, labels in STARTING_LISTS.items()
            for label in labels.split("; ")
        )


def new_entry(pick_list: str, label: str) -> ListEntry:
    is_human_error = pick_list == List.ROOT_CAUSE and "human error" in label.casefold()
    return ListEntry(pick_list=pick_list, label=label, is_human_error=is_human_error)


@service(*EDITORS)
def add_entry(user: User, *, pick_list: str, label: str, is_human_error: bool = False) -> ListEntry:
    entry = new_entry(pick_list, label)
    return save(entry, is_human_error=is_human_error or entry.is_human_error)


@service(*EDITORS)
def change_entry(user: User, entry: ListEntry, *, label: str, reason: str, **flags: bool) -> ListEntry:
    if label != entry.label and _is_used(entry):
        message = _(
            "Records say “%(label)s”, and must keep saying it. Stop offering it, and add a new entry."
        )
        raise Refused({"label": message % {"label": entry.label}})
    return save(entry, label=label, **flags)


def _is_used(entry: ListEntry) -> bool:
    if entry.pick_list == List.ACTION_TYPE:
        return Action.objects.filter(type=entry).exists()
    field = "root_causes" if entry.pick_list == List.ROOT_CAUSE else entry.pick_list
    return Nonconformance.objects.filter(**{field: entry}).exists()


@service(*EDITORS)
def change_time_limits(user: User, limits: TimeLimits, *, reason: str, **days: int) -> TimeLimits:
    return save(limits, **days)
