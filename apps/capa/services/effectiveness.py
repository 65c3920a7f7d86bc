"""Effectiveness checks, from their plan to QA's verdict."""

from datetime import date
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.evidence import EvidenceSource, Period, gather
from apps.capa.models import Action, EffectivenessCheck, Nonconformance, RelatedCase, TimeLimits
from apps.capa.models.action import VERDICTS
from apps.capa.services.changes import require_text
from apps.capa.services.reporting import open_nonconformances
from apps.capa.services.training import learn_again
from apps.products.models import Characteristic
from frame.notifications.outgoing import notify
from frame.phrases import Phrase, outcomes
from frame.records.acting import acting, save, service, system_user
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.signing import Proof, sign
from frame.workflow.steps import step_named

Status = EffectivenessCheck.Status
JUDGED = _("Verdict on effectiveness")
MEANINGS = outcomes("effectiveness", JUDGED, [(verdict, Status(verdict).label) for verdict in VERDICTS])
REOPENED = Phrase("effectiveness.reopened", _("Verdict withdrawn"))
IS_DUE = Phrase("effectiveness.due", _("%(check)s awaits a verdict."))


def plan(
    action: Action,
    *,
    criterion: str,
    days: int | None = None,
    characteristic: Characteristic | None = None,
    stream: Any = "",
) -> EffectivenessCheck:
    """Store the plan of an open action's check. `stream` is a stream or its code."""
    code = getattr(stream, getattr(stream, "code_field", ""), stream) or ""
    source = EvidenceSource.find("stream")
    if code and not (
        source and source.model._default_manager.filter(**{source.model.code_field: code}).exists()
    ):
        raise Refused({"stream": _("There is no stream “%(code)s”.") % {"code": code}})
    check = EffectivenessCheck.objects.filter(action=action).first() or EffectivenessCheck(action=action)
    days = days or TimeLimits.current().check_days
    return save(check, criterion=criterion, days=days, characteristic=characteristic, stream=code)


@service()
def plan_check(user: User, action: Action, *, reason: str, **planned: Any) -> Action:
    plan(action, **planned)
    return action


def settle_checks(case: Nonconformance) -> None:
    """Cancel the checks of its done actions that serve only cancelled cases, and take the others up again."""
    checks = EffectivenessCheck.objects.filter(action__in=case.actions.filter(status=Action.Status.DONE))
    standing = Nonconformance.objects.exclude(status=Nonconformance.Status.CANCELLED)
    needed = checks.filter(action__nonconformances__in=standing)
    needed.filter(status=Status.CANCELLED).update(status=Status.RUNNING, evidence={})
    checks.filter(status__in=[Status.RUNNING, Status.DUE]).exclude(pk__in=needed).update(
        status=Status.CANCELLED
    )


@service()
def gather_evidence(user: User, check: EffectivenessCheck) -> EffectivenessCheck:
    return save(check, status=Status.DUE, evidence=gather(check))


def end_periods() -> None:
    """Gather the evidence of each check whose period is over, and tell QA."""
    ended = EffectivenessCheck.objects.filter(status=Status.RUNNING, ends_on__lt=timezone.localdate())
    for check in ended:
        user = system_user("effectiveness")
        with acting(user):
            check.lock()
            if check.status == Status.RUNNING:
                gather_evidence(user, check)
                judges = step_named(EffectivenessCheck, "judge").people()
                notify(judges, [(check, IS_DUE % {"check": check})])


@service()
def judge_effectiveness(
    user: User, check: EffectivenessCheck, *, verdict: str, reason: str, proof: Proof, on: date | None = None
) -> EffectivenessCheck:
    require_text(reason=reason)
    if verdict not in VERDICTS:
        raise Refused({"verdict": _("The verdict is effective, ineffective or inconclusive.")})
    if check.evidence != gather(check):
        raise Refused(_("The evidence has changed since it was gathered. Gather it again, and read it."))
    save(check, status=verdict, reason=reason, decided_on=on or timezone.localdate())
    if verdict == Status.INEFFECTIVE and not Nonconformance.still_open().filter(follows=check.action):
        _follow_up(user, check, on)
    sign(user, check, MEANINGS[verdict], proof, reason)
    learn_again()
    return check


@service()
def reopen_check(user: User, check: EffectivenessCheck, *, reason: str) -> EffectivenessCheck:
    require_text(reason=reason)
    save(check, status=Status.DUE, reason="", decided_on=None, evidence=gather(check))
    learn_again()
    return check


def _follow_up(user: User, check: EffectivenessCheck, on: date | None) -> None:
    action = check.action
    served = list(action.nonconformances.order_by("pk"))
    facts = {"action": action, "type": action.type, "criterion": check.criterion, "reason": check.reason}
    follow_up = Nonconformance(
        origin=Nonconformance.Origin.FOLLOW_UP,
        follows=action,
        product=served[0].product,
        title=_("Ineffective action: %(title)s") % {"title": served[0].title},
        description="\n".join(
            [
                _("%(action)s (%(type)s) was ineffective. Criterion: %(criterion)s Found: %(reason)s")
                % facts,
                *(f"{case}: {case.description}" for case in served),
            ]
        ),
    )
    open_nonconformances(user, [(follow_up, [])], at=Period.from_day(on, 1).start if on else None)
    RelatedCase.objects.bulk_create(
        RelatedCase(nonconformance=follow_up, other=case, confirmed_by=user) for case in served
    )
