from importlib import import_module

from django.utils.translation import gettext_lazy as _

from apps.inspections import forms
from apps.inspections.models import InspectionCard, LabInvestigation, Result
from apps.inspections.services import cards, investigations, results
from apps.inspections.worksheets.loading import read_sheet
from apps.records.models import Scope, User
from apps.records.workflow import Step, register

for registrations in ("release", "trends"):
    import_module(f"apps.inspections.{registrations}")

Status = LabInvestigation.Status


def _can_be_corrected(result: Result, user: User) -> bool:
    return not (result.is_calculated or result.corrections.exists() or result.invalidations.exists())


def _can_be_assessed(card: InspectionCard, user: User) -> bool:
    sheet = read_sheet(card)
    has_extras = any(line.unassessed for line in sheet.lines.values())
    return has_extras or (card.status != card.Status.HISTORY and bool(cards.designatable(sheet)))


def _open(investigation: LabInvestigation, user: User) -> bool:
    return not investigation.is_locked


def _was_corrected(investigation: LabInvestigation, user: User) -> bool:
    results = investigation.card.results.filter(characteristic=investigation.characteristic_id)
    corrections = results.filter(determination=investigation.determination).exclude(corrects=None)
    return not investigation.is_locked and corrections.exists()


register(
    Result,
    Step(
        "correct",
        _("Correct"),
        results.correct_result,
        forms.CorrectionForm,
        help=_(
            "The first value stays on record. If it failed, the failure stands until QA accepts the evidence."
        ),
        when=_can_be_corrected,
        scope=Scope.RESULTS,
    ),
)
register(
    InspectionCard,
    Step(
        "review",
        _("Review"),
        cards.review_card,
        forms.ReviewForm,
        help=_("You confirm that these values agree with the raw data. This does not release the batch."),
        signs=cards.REVIEWED,
        when=lambda card, user: card.awaits_review and cards.may_review(card, user),
        primary=True,
    ),
    Step(
        "assess",
        _("Assess further results"),
        cards.assess_results,
        forms.AssessmentForm,
        help=_("An extra result that failed is not cleared by this. It has its own investigation."),
        signs=cards.ASSESSED,
        when=_can_be_assessed,
    ),
)
register(
    LabInvestigation,
    Step(
        "record-findings",
        _("Record the laboratory checks"),
        investigations.record_findings,
        forms.FindingsForm,
        when=_open,
        primary=lambda investigation: not investigation.findings,
    ),
    Step(
        "accept-typing-mistake",
        _("Accept as a typing mistake"),
        investigations.accept_typing_mistake,
        forms.TypingMistakeForm,
        help=_("If nothing else failed on the card, this also lifts the hold and closes the nonconformance."),
        signs=investigations.MISTYPED,
        when=_was_corrected,
        primary=True,
    ),
    Step(
        "invalidate",
        _("Invalidate"),
        investigations.invalidate_result,
        forms.InvalidationForm,
        help=_(
            "Every value of the determination is set aside, and stays visible. The test must then be repeated."
        ),
        signs=investigations.INVALIDATED,
        when=lambda investigation, user: not investigation.is_locked and bool(investigation.laboratory_cause),
        primary=True,
    ),
    Step(
        "begin-phase-two",
        _("Begin Phase II"),
        investigations.begin_phase_two,
        forms.PhaseTwoForm,
        help=_("Production is investigated in the nonconformance. Retests are planned here."),
        signs=investigations.NO_LABORATORY_CAUSE,
        when=lambda investigation, user: (
            investigation.status == Status.PHASE_1 and bool(investigation.findings)
        ),
        primary=lambda investigation: not investigation.laboratory_cause,
    ),
    Step(
        "plan-retests",
        _("Plan the retests"),
        investigations.plan_retests,
        forms.RetestPlanForm,
        help=_("A result that came before this plan does not count as one of its retests."),
        signs=investigations.PLANNED,
        when=lambda investigation, user: (
            investigation.status == Status.PHASE_2 and not investigation.retests_planned
        ),
    ),
    Step(
        "conclude",
        _("Conclude"),
        investigations.conclude,
        forms.ConclusionForm,
        help=_(
            "This is final. A batch with a confirmed failure of an incoming or release test cannot be released."
        ),
        signs=investigations.CONCLUDED,
        when=lambda investigation, user: investigation.status == Status.PHASE_2,
        primary=True,
    ),
)
