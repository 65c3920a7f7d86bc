"""Corrective and preventive actions."""

from datetime import date, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Action, EffectivenessCheck, ListEntry, Nonconformance
from apps.capa.models.action import VERDICTS
from apps.capa.services.changes import require_text
from apps.capa.services.effectiveness import plan, settle_checks
from apps.capa.services.risk import hasten_actions, latest_due_date
from frame.assignments.owners import assign
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.site.numbers import Series

NUMBERS = Series("CAPA", _("Actions"))
CASE_IS_CLOSED = _("A closure was signed on it. Reopen that nonconformance first.")
PLANNING = (Nonconformance.Status.INVESTIGATING, Nonconformance.Status.ACTIONS)


@service()
def add_action(
    user: User,
    case: Nonconformance,
    *,
    type: ListEntry,
    description: str,
    owner: User,
    kind: str = Action.Kind.CORRECTIVE,
    due_on: date | None = None,
    criterion: str = "",
    on: date | None = None,
    **check: Any,
) -> Action:
    """Plan an action and, given a `criterion`, its check: `days`, `characteristic` and `stream`."""
    on = on or timezone.localdate()
    latest = latest_due_date(case, on)
    if due_on and not on <= due_on <= latest:
        message = _("At this risk it is due between today and %(day)s. A later date needs an extension.")
        raise Refused({"due_on": message % {"day": latest}})
    number = NUMBERS.next(on)
    action = save(
        Action(number=number, kind=kind, type=type, description=description, due_on=due_on or latest)
    )
    assign(user, action, owner)
    action.save(update_fields=["owner"])
    action.nonconformances.add(case)
    if criterion.strip():
        plan(action, criterion=criterion, **check)
    elif check.get("characteristic") or check.get("stream"):
        raise Refused({"criterion": _("A check needs a criterion.")})
    return action


@service()
def share_action(user: User, case: Nonconformance, *, action: Action) -> Nonconformance:
    """Let an action that was planned for another case serve this one too."""
    if action.status == Action.Status.CANCELLED:
        raise Refused({"action": _("%(action)s is cancelled.") % {"action": action}})
    if EffectivenessCheck.objects.filter(
        action=action, status=EffectivenessCheck.Status.INEFFECTIVE
    ).exists():
        raise Refused({"action": _("%(action)s was judged ineffective. Plan another.") % {"action": action}})
    if not case.actions.filter(pk=action.pk).exists():
        action.nonconformances.add(case)
        hasten_actions(user, case, Action.objects.filter(pk=action.pk))
        settle_checks(case)
    return case


@service()
def unlink_action(user: User, case: Nonconformance, *, action: Action, reason: str) -> Nonconformance:
    """Take an action off a case that it was linked to by mistake."""
    require_text(reason=reason)
    action.lock()
    others = action.nonconformances.exclude(pk=case.pk).exclude(status=Nonconformance.Status.CANCELLED)
    if not case.actions.filter(pk=action.pk).exists():
        problem = _("%(action)s does not serve this case.")
    elif EffectivenessCheck.objects.filter(action=action, status__in=VERDICTS).exists():
        problem = _("The verdict on %(action)s was signed for this case too, so the link stays.")
    elif not others.exists():
        problem = _("%(action)s serves no other case. Use it in the right case first, or cancel it.")
    else:
        case.actions.remove(action)
        return case
    raise Refused({"action": problem % {"action": action}})


@service()
def complete_action(user: User, action: Action, *, evidence: str, on: date | None = None) -> Action:
    require_text(evidence=evidence)
    on = on or timezone.localdate()
    save(action, status=Action.Status.DONE, evidence=evidence, done_by=user, done_on=on)
    for check in EffectivenessCheck.objects.filter(action=action):
        save(check, status=EffectivenessCheck.Status.RUNNING, ends_on=on + timedelta(days=check.days))
    return action


@service()
def cancel_action(user: User, action: Action, *, reason: str) -> Action:
    require_text(reason=reason)
    EffectivenessCheck.objects.filter(action=action).update(status=EffectivenessCheck.Status.CANCELLED)
    return action


@service()
def reopen_action(user: User, action: Action, *, reason: str) -> Action:
    """For one that was completed or cancelled by mistake. Its check waits for it again."""
    require_text(reason=reason)
    # Locked, so that none of them is closed on the action meanwhile.
    cases = action.nonconformances.order_by("pk").select_for_update(no_key=True, of=["self"])
    if any(case.is_locked for case in cases):
        raise Refused(CASE_IS_CLOSED)
    checks = EffectivenessCheck.objects.filter(action=action)
    checks.update(status=EffectivenessCheck.Status.PLANNED, ends_on=None, evidence={})
    return save(action, status=Action.Status.OPEN, done_by=None, done_on=None)
