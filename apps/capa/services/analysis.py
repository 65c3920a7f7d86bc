"""The chain of whys and the hypotheses. Both are part of the investigation, and a simple case needs neither."""

from typing import Any

from django.utils.translation import gettext as _

from apps.capa.models import Hypothesis, Nonconformance
from apps.capa.services.changes import change, rewritten
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused

MOST_ON_A_BONE = 10
"""More would not fit the drawing."""


@service()
def record_whys(user: User, case: Nonconformance, *, whys: list[str]) -> Nonconformance:
    if whys != case.whys:
        change(case, whys=whys, investigated_by=user)
    return case


@service()
def add_hypothesis(user: User, case: Nonconformance, **values: str) -> Hypothesis:
    return _write(user, Hypothesis(nonconformance=case), values)


@service()
def change_hypothesis(user: User, hypothesis: Hypothesis, **values: str) -> Nonconformance:
    if changed := rewritten(hypothesis, values):
        _write(user, hypothesis, changed)
    return hypothesis.nonconformance


@service()
def remove_hypothesis(user: User, hypothesis: Hypothesis, *, reason: str) -> Nonconformance:
    Hypothesis.objects.filter(pk=hypothesis.pk).delete()
    return change(hypothesis.nonconformance, investigated_by=user)


def _write(user: User, hypothesis: Hypothesis, values: dict[str, Any]) -> Hypothesis:
    case = hypothesis.nonconformance
    vars(hypothesis).update(values)
    if hypothesis.outcome != Hypothesis.Outcome.OPEN and not hypothesis.evidence.strip():
        raise Refused({"evidence": _("Say what confirms it or rules it out.")})
    if case.hypotheses.filter(family=hypothesis.family).exclude(pk=hypothesis.pk).count() >= MOST_ON_A_BONE:
        raise Refused({"family": _("One kind takes at most %(limit)d.") % {"limit": MOST_ON_A_BONE}})
    save(hypothesis)
    change(case, investigated_by=user)
    return hypothesis
