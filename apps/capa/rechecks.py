"""Rules that came after 0.1.0, for the nonconformances that were ended under it."""

from collections.abc import Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.capa import past
from apps.capa.models import Action, EffectivenessCheck, Nonconformance
from apps.capa.models.nonconformance import SERIOUS
from frame.rechecks.rules import Recheck
from frame.records.models import Signature

Status, Closure = Nonconformance.Status, Nonconformance.Closure


def _ended_here() -> QuerySet[Nonconformance]:
    ended = Nonconformance.objects.filter(status__in=[Status.CLOSED, Status.CANCELLED])
    return ended.exclude(closure=Closure.ELSEWHERE).filter(source_system="")


def _ended_alone(case: Nonconformance) -> Iterator[str]:
    risk = past.standing_risk(case)
    words = {"was": Nonconformance.Risk(risk).label, "is": case.get_risk_display()} if risk in SERIOUS else {}
    if words and risk != case.risk:
        yield _("One person lowered its risk from %(was)s to %(is)s.") % words
    if case.status == Status.CANCELLED:
        if risk != Nonconformance.Risk.MINOR or case.origin == Nonconformance.Origin.FOLLOW_UP:
            yield _("One person cancelled it: %(reason)s") % {"reason": case.justification}
    elif (closure := Signature.of(case).last()) and closure.user in past.investigators(case):
        yield _("%(name)s wrote part of its investigation, and closed it.") % {"name": closure.full_name}


def _unproven(case: Nonconformance) -> Iterator[str]:
    checks = list(
        case.actions.filter(status=Action.Status.DONE).values_list("effectiveness__status", flat=True)
    )
    if case.risk in SERIOUS and checks and not any(checks):
        yield gettext("None of its actions has an effectiveness check, and its closure gives no reason.")
    if case.origin == Nonconformance.Origin.FOLLOW_UP and set(checks) == {
        EffectivenessCheck.Status.INEFFECTIVE
    }:
        yield gettext("It was closed only on an action that was judged ineffective.")


RECHECKS = [
    Recheck(
        "nonconformance.second_person",
        _(
            "No one person ends a nonconformance that they investigated, that is not rated, or that was once serious."
        ),
        Nonconformance,
        _ended_here,
        _ended_alone,
    ),
    Recheck(
        "nonconformance.effectiveness",
        _("A serious nonconformance or a follow-up closes on actions that are checked, or with a reason."),
        Nonconformance,
        lambda: _ended_here().filter(closure=Closure.FULL),
        _unproven,
    ),
]
