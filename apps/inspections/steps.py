from importlib import import_module

from django.utils.translation import gettext_lazy as _

from apps.inspections import forms
from apps.inspections.models import Assessment, InspectionCard, LabInvestigation, Result
from apps.inspections.names import SEND_RESULTS
from apps.inspections.services import cards, history, investigations, results
from apps.inspections.worksheets.loading import read_sheet
from apps.products.models import Product, Specification
from frame.records.forms import ReasonForm
from frame.records.models import User
from frame.records.workflow import Step, register

for registrations in ("release", "trends"):
    import_module(f"apps.inspections.{registrations}")

Status = LabInvestigation.Status


def _can_be_corrected(result: Result, user: User) -> bool:
    return not (result.is_calculated or result.corrections.exists() or result.invalidations.exists())


def _can_be_assessed(card: InspectionCard, user: User) -> bool:
    sheet = read_sheet(card)
    return bool(sheet.unassessed) or (card.status != card.Status.HISTORY and bool(cards.designatable(sheet)))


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
        scope=SEND_RESULTS,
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
        "confirm-values",
        _("Confirm queried values"),
        cards.confirm_values,
        forms.ConfirmationForm,
        help=_("These values cannot be true as a rule. If one is mistyped, have it corrected instead."),
        signs=Assessment.Kind.CONFIRMED.label,
        when=lambda card, user: bool(read_sheet(card).queried),
    ),
    Step(
        "assess",
        _("Assess results"),
        cards.assess_results,
        forms.AssessmentForm,
        help=_("For results that are out of trend or extra. A failure is not cleared by this."),
        signs=Assessment.Kind.ASSESSED.label,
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
        when=lambda investigation, user: investigation.status == Status.PHASE_1,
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
        when=lambda investigation, user: (
            not investigation.is_locked and bool(investigations.causes_of(investigation))
        ),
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
        "add-addendum",
        _("Add an addendum"),
        investigations.add_addendum,
        forms.AddendumForm,
        help=_("The checks that Phase II was signed on stay as they are."),
        when=lambda investigation, user: investigation.status == Status.PHASE_2,
    ),
    Step(
        "reopen",
        _("Reopen"),
        investigations.reopen,
        ReasonForm,
        help=_("It goes back to Phase II, and the batch is held again."),
        signs=investigations.REOPENED,
        when=lambda investigation, user: investigation.status == Status.INCONCLUSIVE,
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
            "A confirmed failure of an incoming or release test bars release for good. "
            "An inconclusive one bars it unless planned retests all passed."
        ),
        signs=investigations.CONCLUDED,
        when=lambda investigation, user: investigation.status == Status.PHASE_2,
        primary=True,
    ),
)
register(
    Product,
    Step(
        "judge-history",
        _("Judge the history"),
        history.judge_history,
        help=_("Some history was imported before the product had a specification, and has no verdicts yet."),
        when=lambda product, user: (
            history.unjudged_history(product).exists()
            and product.specifications.filter(
                status__in=[Specification.Status.APPROVED, Specification.Status.HISTORY]
            ).exists()
        ),
        primary=True,
    ),
)
