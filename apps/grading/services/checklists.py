"""Designing a checklist card, and scoring one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from analytics.contract import UnusableData
from analytics.discriminant.card_design import design_card
from apps.grading.models import ChecklistDesign, ChecklistScore, Grade
from apps.inspections.models import InspectionCard, ReportableResult, Verdict
from apps.products.models import Batch, Characteristic
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import acting, save, service, system_user
from frame.records.models import User
from frame.records.refusals import Refused
from frame.site.kept_rows import Among
from frame.workflow.steps import step_named

Status = ChecklistScore.Status
MISSED = Phrase("checklist.missed", _("%(batch)s missed the pass mark. %(score)s."))
MISS_UNDONE = Phrase(
    "checklist.miss_undone",
    _("The score by which %(batch)s missed the pass mark no longer stands. %(score)s."),
)
_CORRELATION = re.compile(r"([0-9]{1,3}) *[-–] *([0-9]{1,3}) *[:=] *(-?[0-9]*\.?[0-9]+)")


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except UnusableData as error:
        raise Refused(str(error)) from error


@service()
def create_design(user: User, **fields: Any) -> ChecklistDesign:
    return _weigh(ChecklistDesign(**fields))


@service()
def change_design(user: User, design: ChecklistDesign, **fields: Any) -> ChecklistDesign:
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


@service()
def score_checklist(
    user: User, design: ChecklistDesign, *, passed: list[int], batch: Batch | None = None, item: str = ""
) -> ChecklistScore:
    """Score a filled-in card. QA hears of a batch's card that misses the pass mark; no verdict changes."""
    return _score(user, ChecklistScore(design=design, batch=batch, item=item, passed=passed))


@service()
def correct_score(
    user: User,
    score: ChecklistScore,
    *,
    passed: list[int],
    batch: Batch | None = None,
    item: str = "",
    reason: str,
) -> ChecklistScore:
    if (passed, batch, item) == (score.passed, score.batch, score.item):
        raise Refused(_("Nothing differs from the score as it stands."))
    return _score(
        user, ChecklistScore(design=score.design, batch=batch, item=item, passed=passed, replaces=score)
    )


@service()
def withdraw_score(user: User, score: ChecklistScore, *, reason: str) -> ChecklistScore:
    _tell_of_a_miss_undone(user, score)
    return score


def _score(user: User, scored: ChecklistScore) -> ChecklistScore:
    scale, earlier = scored.design.scale, scored.replaces
    with _refusing():
        save(scored, score=scale.score(scored.passed), passes=scale.passes(scored.passed), scored_by=user)
    is_same_miss = earlier and not (earlier.passes or scored.passes) and earlier.batch == scored.batch
    if earlier:
        save(earlier, status=Status.REPLACED)
    if earlier and not is_same_miss:
        _tell_of_a_miss_undone(user, earlier)
    if not (scored.passes or is_same_miss):
        _tell(user, scored, MISSED)
    return scored


def _tell_of_a_miss_undone(user: User, score: ChecklistScore) -> None:
    if not score.passes:
        _tell(user, score, MISS_UNDONE)


def _tell(user: User, score: ChecklistScore, phrase: Phrase) -> None:
    if score.batch and not score.batch.is_history:
        qa = step_named(Grade, "respond").people().exclude(pk=user.pk)
        notify(qa, [(score, phrase % {"batch": score.batch, "score": score})])


@service()
def score_card(user: User, card: InspectionCard, *, design: ChecklistDesign) -> ChecklistScore:
    """Score a card's recorded checks. They fill the design's levels in the order of the specification."""
    return _score_card(user, card, design, _following([card]).filter(design=design).last())


def score_again(user: User, changed: list[InspectionCard]) -> None:
    """Keep the scores of these cards true to their results. One that cannot be worked out is marked out of date."""
    for score in _following(changed).select_related("card__batch__product", "design"):
        assert score.card
        with acting(actor := system_user("grading"), str(_("The card's results changed."))):
            try:
                _score_card(actor, score.card, score.design, score)
            except Refused:
                save(score, status=Status.OUTDATED)


def _following(cards: list[InspectionCard]) -> models.QuerySet[ChecklistScore]:
    return ChecklistScore.objects.filter(
        Among(models.F("card"), [card.pk for card in cards]), status__in=[Status.CURRENT, Status.OUTDATED]
    ).order_by("pk")


def _score_card(
    user: User, card: InspectionCard, design: ChecklistDesign, earlier: ChecklistScore | None
) -> ChecklistScore:
    checks = list(checks_of(card))
    if len(checks) != sum(design.checks):
        cause = _("This design has %(designed)d checks, and the card has %(found)d.")
        raise Refused({"design": cause % {"designed": sum(design.checks), "found": len(checks)}})
    if unclear := [check for check in checks if check.verdict not in (Verdict.PASS, Verdict.FAIL)]:
        raise Refused(_("“%(check)s” has neither passed nor failed.") % {"check": unclear[0]})
    passes = (check.verdict == Verdict.PASS for check in checks)
    passed = [sum(islice(passes, count)) for count in design.checks]
    if earlier and (earlier.status, earlier.passed) == (Status.CURRENT, passed):
        return earlier
    item = _("%(stage)s card") % {"stage": card.get_stage_display()}
    scored = ChecklistScore(
        design=design, card=card, batch=card.batch, item=item, passed=passed, replaces=earlier
    )
    return _score(user, scored)


def checks_of(card: InspectionCard) -> models.QuerySet[ReportableResult]:
    """Return the card's choices that have passing answers."""
    choices = card.reportables.filter(characteristic__kind=Characteristic.Kind.CHOICE)
    return choices.filter(limit__accepted__len__gt=0).order_by("limit")
