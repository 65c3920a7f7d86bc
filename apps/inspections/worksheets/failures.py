"""What a failure sets off: an investigation, one nonconformance for its card, a hold and an event."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.capa.models import Nonconformance, TimeLimits
from apps.capa.services.batches import hold_batches
from apps.capa.services.reporting import open_nonconformances
from apps.inspections.models import LabInvestigation
from apps.inspections.names import RESULT_FAILED
from apps.inspections.samples.kinds import Impact, impact_of
from apps.inspections.worksheets.line import Line
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.models.specification import STAGES_AND_SAMPLE
from frame.notifications.outgoing import publish
from frame.records.models import User
from frame.records.roles import Role
from frame.records.tables import insert_all
from frame.site.numbers import Series

NUMBERS = Series("OOS", gettext_lazy("OOS investigations"))


def _investigations(sheet: Worksheet) -> list[tuple[Line, LabInvestigation]]:
    return [(line, investigation) for line in sheet.lines.values() for investigation in line.investigations]


def open_nonconformances_for(user: User, sheets: Collection[Worksheet], at: datetime) -> None:
    """Give each new investigation its number, and its card's open nonconformance or a new one."""
    failing = {
        sheet: new
        for sheet in sheets
        if (new := [found for _line, found in _investigations(sheet) if not found.pk])
    }
    if not failing:
        return
    earlier = {
        sheet: [found.nonconformance for _line, found in _investigations(sheet) if found.pk]
        for sheet in failing
    }
    cases = {sheet: case for sheet in failing for case in earlier[sheet] if case.is_open}
    impacts = {sheet: impact_of(sheet.subject) for sheet in failing}
    if held := [(case, batch) for sheet, case in cases.items() for batch in impacts[sheet].batches]:
        hold_batches(user, held)
    reports = {
        sheet: _report(sheet, new, impacts[sheet]) for sheet, new in failing.items() if sheet not in cases
    }
    open_nonconformances(user, [(case, impacts[sheet].batches) for sheet, case in reports.items()], at=at)
    cases |= reports
    numbers = iter(NUMBERS.draw(sum(map(len, failing.values())), timezone.localdate(at)))
    due_on = timezone.localdate(at) + timedelta(days=TimeLimits.current().investigation_days)
    owner = user if user.has_role(Role.ANALYST) else None
    for sheet, new in failing.items():
        for investigation in new:
            investigation.owner, investigation.due_on = owner, due_on
            investigation.number, investigation.opened_at = next(numbers), at
            investigation.card_id, investigation.nonconformance = sheet.card_id, cases[sheet]


def _report(sheet: Worksheet, failures: list[LabInvestigation], impact: Impact) -> Nonconformance:
    details = {
        "tests": ", ".join(dict.fromkeys(failure.characteristic.name for failure in failures)),
        "batch": sheet.subject,
        "stage": dict(STAGES_AND_SAMPLE)[sheet.stage],
    }
    lines = [
        _("%(test)s: %(result)s, against %(requirement)s.")
        % {
            "test": failure.characteristic.name,
            "result": failure.reported,
            "requirement": failure.limit.requirement,
        }
        for failure in failures
    ]
    runs = [sheet.lines[each.characteristic.pk].determinations[each.determination - 1] for each in failures]
    used = {entry.equipment for run in runs for entry in run.current.values()}
    return Nonconformance(
        origin=Nonconformance.Origin.OUT_OF_SPECIFICATION,
        title=(impact.title or _("%(tests)s out of specification in %(batch)s")) % details,
        description="\n".join(
            [_("%(stage)s testing of %(batch)s failed.") % details, *lines, *impact.remarks]
        ),
        **{"equipment": used.pop() if len(used) == 1 else "", **impact.fields},
    )


def store_investigations(sheets: Collection[Worksheet]) -> None:
    """Store the new ones, and tell the open ones of new results. Call it once those have their ids."""
    new, followed, events = [], [], []
    for sheet in sheets:
        for line, investigation in _investigations(sheet):
            latest = max(entry.id for source in sheet.sources_of(line) for entry in source.entries)
            if investigation.pk and (investigation.is_locked or investigation.latest_result_id == latest):
                continue
            investigation.latest_result_id = latest
            if investigation.pk:
                followed.append(investigation)
            else:
                new.append(investigation)
                events.append(_event(sheet, investigation))
    if followed:
        LabInvestigation.objects.bulk_update(followed, ["latest_result"])
    if new:
        insert_all(new)
        publish(RESULT_FAILED, events)


def _event(sheet: Worksheet, failure: LabInvestigation) -> dict[str, str]:
    subject = sheet.subject
    tested = {"product": subject.product.code, "batch": subject.number}
    return {
        **({"product": "", "batch": "", "sample": subject.number} if sheet.is_of_a_sample else tested),
        "stage": sheet.stage,
        "characteristic": failure.characteristic.code,
        "reported": failure.reported,
        "requirement": failure.limit.requirement,
        "investigation": failure.number,
        "nonconformance": failure.nonconformance.number,
    }
