"""The five ways to say which class a card is in."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from apps.grading.inputs.results import answers_in
from apps.grading.models import GradingSetup, ReviewerGrade
from apps.inspections.judging.values import read_number
from apps.inspections.judging.verdicts import FAIL, PASS, Bounds, exactly
from apps.inspections.models import ReportableResult
from apps.products.models import Batch
from frame.records.refusals import Refused

Classes, Mark = GradingSetup.Classes, ReviewerGrade.Mark


@dataclass(frozen=True)
class Labels:
    by_batch: dict[int, str]
    """A batch whose class is not known is left out."""
    good: str | None
    poor: list[str]


def labels_of(setup: GradingSetup) -> Labels:
    return _WAYS[setup.classes](setup)


def _by_verdict(setup: GradingSetup) -> Labels:
    return Labels(
        dict(setup.cards.filter(verdict__in=[PASS, FAIL]).values_list("batch", "verdict")), PASS, [FAIL]
    )


def _by_disposition(setup: GradingSetup) -> Labels:
    good, poor = Batch.Status.RELEASED.value, Batch.Status.REJECTED.value
    decided = Batch.objects.filter(product=setup.product_id, status__in=[good, poor])
    return Labels(dict(decided.values_list("pk", "status")), good, [poor])


def _by_reviewer(setup: GradingSetup) -> Labels:
    given = ReviewerGrade.objects.filter(card__in=setup.cards).order_by("pk")
    return Labels(dict(given.values_list("card__batch", "grade")), Mark.GOOD.value, [Mark.POOR.value])


def _outcomes(setup: GradingSetup, *fields: str) -> Any:
    results = ReportableResult.objects.filter(characteristic=setup.outcome, card__stage=setup.outcome_stage)
    return results.values_list("card__batch", "text", *fields).iterator(10_000)


def _by_choice(setup: GradingSetup) -> Labels:
    assert setup.outcome
    options, good, labels = setup.outcome.options, setup.good_answer or None, {}
    for batch, text in _outcomes(setup):
        given = set(answers_in(text, options))
        # Among replicates, a defect on one unit is the card's defect. Two different ones give it no class.
        if len(given := given - {good} or given) == 1:
            labels[batch] = given.pop()
    return Labels(labels, good, [option for option in options if good and option != good])


def _by_later_limit(setup: GradingSetup) -> Labels:
    assert setup.outcome
    bounds = Bounds(_decimal(setup.lower), _decimal(setup.upper))
    names, labels = dict(zip((PASS, FAIL), _sides(setup), strict=True)), {}
    for batch, text, number, lod, loq in _outcomes(setup, "number", "limit__lod", "limit__loq"):
        try:
            value = read_number(text, setup.outcome.unit, _decimal(lod), _decimal(loq))
        except Refused:
            value = None
        # A bound such as “<1.0” is judged as a bound. Otherwise the text is rounded, or lists replicates.
        if not (value and value.sign):
            value = None if number is None else exactly(Decimal(repr(number)))
        if value and (verdict := bounds.verdict(value)) in names:
            labels[batch] = names[verdict]
    return Labels(labels, names[PASS], [names[FAIL]])


def _decimal(text: str | None) -> Decimal | None:
    return Decimal(text) if text else None


def _sides(setup: GradingSetup) -> tuple[str, str]:
    """Name the class within the limit, and the one beyond it."""
    if setup.lower and setup.upper:
        within, beyond = _("%(test)s within %(lower)s–%(upper)s"), _("%(test)s outside %(lower)s–%(upper)s")
    elif setup.lower:
        within, beyond = _("%(test)s at least %(lower)s"), _("%(test)s below %(lower)s")
    else:
        within, beyond = _("%(test)s at most %(upper)s"), _("%(test)s above %(upper)s")
    words = {"test": setup.outcome and setup.outcome.name, "lower": setup.lower, "upper": setup.upper}
    return within % words, beyond % words


_WAYS: dict[str, Callable[[GradingSetup], Labels]] = {
    Classes.VERDICT: _by_verdict,
    Classes.DISPOSITION: _by_disposition,
    Classes.REVIEWER: _by_reviewer,
    Classes.CHOICE: _by_choice,
    Classes.LATER_LIMIT: _by_later_limit,
}
