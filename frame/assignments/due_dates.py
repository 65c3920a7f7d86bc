"""Moving a due date: forward at once, and back only by an extension that a second person signs."""

from datetime import date, timedelta
from typing import Any

from django.db.models import Exists, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from frame.assignments.models import Assignable, Extension
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.workflow.steps import Step, step_named

Status = Extension.Status
LONGEST = timedelta(days=365)
"""How far from today an extension may reach. It catches a mistyped year."""
EXTENDED = Phrase("extension.approved", _("Extension approved"))
ASKED = Phrase("extension.asked", _("%(extension)s awaits approval."))
GRANTED = Phrase("extension.granted", _("%(extension)s: Approved."))
DECLINED = Phrase("extension.declined", _("%(extension)s: Declined. %(reason)s"))
BROUGHT_FORWARD = Phrase("work.brought_forward", _("%(work)s is now due on %(day)s. %(reason)s"))


def is_grantable() -> Q:
    today = timezone.localdate()
    return Q(new_due_on__range=(today, today + LONGEST))


@service()
def request_extension(user: User, work: Assignable, *, new_due_on: date, reason: str) -> Extension:
    today = timezone.localdate()
    first, last = max(today, (work.due_on or date.min) + timedelta(days=1)), today + LONGEST
    if not first <= new_due_on <= last:
        message = _("Give a date from %(first)s to %(last)s.") % {"first": first, "last": last}
        raise Refused({"new_due_on": message})
    extension = Extension(subject=str(work), old_due_on=work.due_on, new_due_on=new_due_on, reason=reason)
    save(extension, record=work, requested_by=user)
    approvers = step_named(Extension, "approve").people().exclude(pk=user.pk)
    notify(approvers, [(extension, ASKED % {"extension": extension})])
    return extension


@service()
def approve_extension(user: User, extension: Extension) -> Any:
    save(extension, status=Status.APPROVED)  # First, for a trigger that asks why the date moves.
    notify([extension.requested_by], [(extension, GRANTED % {"extension": extension})])
    return save(extension.record, due_on=extension.new_due_on)


@service()
def decline_extension(user: User, extension: Extension, *, reason: str) -> Extension:
    notify([extension.requested_by], [(extension, DECLINED % {"extension": extension, "reason": reason})])
    return extension


@service()
def bring_forward(user: User, work: Assignable, *, due_on: date, reason: str) -> Any:
    if not timezone.localdate() <= due_on < (work.due_on or date.max):
        raise Refused({"due_on": _("Give a date from today, and before the present one.")})
    set_earlier_date(user, work, due_on, reason)
    return work


def set_earlier_date(user: User, work: Assignable, day: date, reason: Any) -> None:
    """Call it inside a service, with `work` locked."""
    save(work, due_on=day)
    lapse_extension(work)
    if work.owner and work.owner != user:
        notify([work.owner], [(work, BROUGHT_FORWARD % {"work": work, "day": day, "reason": reason})])


def lapse_extension(work: Assignable) -> None:
    """End a waiting request if the date that it would move has changed, or no longer counts."""
    model = type(work)
    waiting = Extension.waiting(model).filter(record_id=work.pk)
    if waiting.exists():  # Most steps find none, and this is far quicker to ask.
        counts = Exists(model._default_manager.filter(model.awaiting_work(), pk=work.pk))
        waiting.exclude(counts, old_due_on=work.due_on).update(status=Status.LAPSED)


def lapse_after_step(step: Step, user: User, record: Any, before: str) -> None:
    if isinstance(record, Assignable):
        lapse_extension(record)
