"""Designing a checklist card, and scoring one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from typing import Any

from django.db import models
from django.utils.translation import gettext as _

from analytics.contract import UnusableData
from analytics.discriminant.card_design import design_card
from apps.grading.models import ChecklistDesign, ChecklistScore
from apps.inspections.models import InspectionCard, ReportableResult, Verdict
from apps.products.models import Batch, Characteristic
from frame.notifications.outgoing import notify
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import Role

_CORRELATION = re.compile(r"([0-9]{1,3}) *[-–] *([0-9]{1,3}) *[:=] *(-?[0-9]*\.?[0-9]+)")


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except UnusableData as error:
        raise Refused(str(error)) from error


@service(Role.ANALYST, Role.QA)
def create_design(user: User, **fields: Any) -> ChecklistDesign:
    return _weigh(ChecklistDesign(**fields))


@service(Role.ANALYST, Role.QA)
def change_design(user: User, design: ChecklistDesign, **fields: Any) -> ChecklistDesign:
    if design.scores.exists():
        raise Refused(_("Cards have been scored with this design, so it stays as it is. Make a new one."))
    for name, value in fields.items():
        setattr(design, name, value)
    return _weigh(design)


def _weigh(design: ChecklistDesign) -> ChecklistDesign:
    with _refusing():
        scale = design_card(
            design.checks,
            design.difficulties,
            good_quality=design.good_quality,
            bad_quality=design.bad_quality,
            correlations=_pairs(design.correlations),
        )
    return save(design, **asdict(scale))


def _pairs(correlations: Sequence[str]) -> dict[tuple[int, int], float]:
    pairs = {}
    for text in correlations:
        if not (match := _CORRELATION.fullmatch(text.strip())):
            cause = _("“%(text)s” is not two levels and their correlation. Write it as 2-3: 0.2.")
            raise Refused({"correlations": cause % {"text": text}})
        first, second = sorted(int(level) - 1 for level in match.group(1, 2))
        if (first, second) in pairs:
            raise Refused({"correlations": _("“%(text)s” repeats a pair of levels.") % {"text": text}})
        pairs[first, second] = float(match[3])
    return pairs


@service(Role.ANALYST, Role.QA)
def score_checklist(
    user: User, design: ChecklistDesign, *, passed: list[int], batch: Batch | None = None, item: str = ""
) -> ChecklistScore:
    """Score a filled-in card. QA hears of a batch's card that misses the pass mark; no verdict changes."""
    with _refusing():
        score, passes = design.scale.score(passed), design.scale.passes(passed)
    scored = ChecklistScore(design=design, batch=batch, item=item, passed=passed, scored_by=user)
    save(scored, score=score, passes=passes)
    if batch and not passes and not batch.is_history:
        text = _("%(batch)s missed the pass mark. %(score)s.") % {"batch": batch, "score": scored}
        notify(User.holding(Role.QA).exclude(pk=user.pk), [(scored, text)])
    return scored


@service(Role.ANALYST, Role.QA)
def score_card(user: User, card: InspectionCard, *, design: ChecklistDesign) -> ChecklistScore:
    """Score a card's recorded checks. They fill the design's levels in the order of the specification."""
    if not card.is_complete:
        raise Refused(_("This card is not complete yet."))
    checks = list(checks_of(card))
    if len(checks) != sum(design.checks):
        cause = _("This design has %(designed)d checks, and the card has %(found)d.")
        raise Refused({"design": cause % {"designed": sum(design.checks), "found": len(checks)}})
    if unclear := [check for check in checks if check.verdict not in (Verdict.PASS, Verdict.FAIL)]:
        raise Refused(_("“%(check)s” has neither passed nor failed.") % {"check": unclear[0]})
    passes = (check.verdict == Verdict.PASS for check in checks)
    passed = [sum(islice(passes, count)) for count in design.checks]
    item = _("%(stage)s card") % {"stage": card.get_stage_display()}
    return score_checklist(user, design, passed=passed, batch=card.batch, item=item)


def checks_of(card: InspectionCard) -> models.QuerySet[ReportableResult]:
    """Return the card's choices that have passing answers."""
    choices = card.reportables.filter(characteristic__kind=Characteristic.Kind.CHOICE)
    return choices.filter(limit__accepted__len__gt=0).order_by("limit")
