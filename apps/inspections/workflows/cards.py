"""What can be done to results and cards."""

from collections.abc import Iterator
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, F, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Action, Nonconformance
from apps.inspections import forms
from apps.inspections.authorship import authors_behind, none_by
from apps.inspections.models import (
    Assessment,
    InspectionCard,
    LabInvestigation,
    ReportableResult,
    Result,
    Sample,
)
from apps.inspections.names import SEND_RESULTS
from apps.inspections.release import HAS_UNDETERMINED
from apps.inspections.services import cards, history, results
from apps.inspections.workflows import reviewers
from apps.inspections.worksheets.loading import sheet_of
from apps.products.models import Batch, Limit, Product, Specification
from apps.products.models.batch import SET_ASIDE
from apps.products.services.catalogue import AUTHORS
from frame.records.models import User
from frame.records.roles import Role
from frame.records.subqueries import has_any
from frame.site.kept_rows import Among
from frame.workflow.conditions import OWN_WORK, Check, Finds, Must, MustNot, Obstacle, Sifted
from frame.workflow.queues import Group, Queue, Watch
from frame.workflow.revisions import Shows, records_naming
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps, Workflow

Status, Kind = InspectionCard.Status, Assessment.Kind
ANALYST, QA = (Role.ANALYST,), (Role.QA,)
UNSIGNED = [Status.OPEN, Status.CHANGED]
STILL_COUNTS = ~Q(batch__status__in=SET_ASIDE) & ~Q(sample__status=Sample.Status.CANCELLED)
"""The card of a rejected batch can take results and a review, and waits for neither."""
AWAITS_REVIEW = Q(STILL_COUNTS, status__in=UNSIGNED, is_complete=True)


def _missing(card: InspectionCard) -> Iterator[Obstacle]:
    if missing := sheet_of(card).missing():
        text = _("The card is incomplete. It still needs: %(tests)s.") % {"tests": ", ".join(missing)}
        yield Obstacle(text, who=Role.ANALYST.label)


def _may_confirm(card: InspectionCard, user: User) -> bool:
    sheet = sheet_of(card)
    if user not in authors_behind(sheet, [entry.id for entry in sheet.queried]):
        return True
    # They may still confirm someone else's.
    one_of_each = {(entry.sender_id, entry.analyst): entry.id for entry in sheet.queried}
    return any(user not in authors_behind(sheet, [pk]) for pk in one_of_each.values())


def _can_be_assessed(card: InspectionCard, user: User) -> bool:
    sheet = sheet_of(card)
    return bool(sheet.unassessed or (card.status != Status.HISTORY and cards.designatable(sheet)))


def _may_assess(card: InspectionCard, user: User) -> bool:
    sheet = sheet_of(card)
    return not sheet.unassessed or user not in authors_behind(sheet, [entry.id for entry in sheet.unassessed])


def _lacks_a_card(user: User) -> Q:
    # As an array, a batch's stages are read once, and not for each of its limits.
    begun = ArraySubquery(InspectionCard.objects.filter(batch=OuterRef(OuterRef("pk"))).values("stage"))
    untested = Limit.objects.filter(~Q(Among(F("stage"), begun)), specification=OuterRef("specification"))
    return Q(has_any(untested), status=Batch.Status.IN_PROGRESS, source_system="")


def _can_judge_history(product: Product, user: User) -> bool:
    versions = product.specifications.filter(
        status__in=[Specification.Status.APPROVED, Specification.Status.HISTORY]
    )
    return history.unjudged_history(product).exists() and versions.exists()


def _on_a_card(pk: int) -> Iterator[Any]:
    yield from records_naming(InspectionCard, pk)
    yield LabInvestigation.objects.filter(card=pk)
    yield list(Batch.objects.filter(cards=pk).values_list("code", "specification", "manufactured_on"))
    yield Sample.objects.filter(cards=pk)
    yield sorted(ReportableResult.objects.filter(card=pk, is_flagged=True).values_list("characteristic"))


def _on_a_batch(pk: int) -> Iterator[Any]:
    found = InspectionCard.objects.filter(batch=pk)
    yield found
    for card in found.order_by("pk").values_list("pk", flat=True):
        yield from _on_a_card(card)
    yield Nonconformance.objects.filter(affected__batch=pk)
    yield Action.objects.filter(nonconformances__affected__batch=pk)


COMPLETE, COUNTS = Sifted(Finds(_missing), Q(is_complete=True)), Must("", STILL_COUNTS)
TO_REVIEW = Queue("cards_to_review", _("Cards to review"), order=10)
IS_CORRECTED = Q(Exists(Result.objects.filter(corrects=OuterRef("pk"))))
IS_SET_ASIDE = (
    ~Q(invalidations=None)
    | Q(assessments__kind=Kind.WITHDRAWN)
    | Q(card__batch__status=Batch.Status.CANCELLED)
)

CARDS = [
    Steps(
        Result,
        Step(
            "correct",
            _("Correct"),
            results.correct_result,
            forms.CorrectionForm,
            help=_(
                "The first value stays on record. If it failed, the failure stands until QA accepts the evidence."
            ),
            who=results.SENDERS,
            only_if=[
                Must(_("It is calculated here. Correct its inputs."), Q(is_calculated=False)),
                MustNot(_("That result was corrected already. Correct the latest one."), IS_CORRECTED),
                MustNot(_("That result was invalidated or withdrawn."), IS_SET_ASIDE),
            ],
            scope=SEND_RESULTS,
        ),
    ),
    Workflow(
        InspectionCard,
        Step(
            "confirm-values",
            _("Confirm queried values"),
            cards.confirm_values,
            forms.ConfirmationForm,
            help=_("These values cannot be true as a rule. If one is mistyped, have it corrected instead."),
            who=(*ANALYST, *QA),
            only_if=[
                Check(_("No value of this card is queried."), lambda card, user: sheet_of(card).queried)
            ],
            barred=[Check(OWN_WORK, _may_confirm)],
            due_if=[Must("", Q(STILL_COUNTS, needs_confirmation=True))],
            signs=cards.MEANINGS[Kind.CONFIRMED],
            prompt=_("Correct each queried value, or have a second person confirm it."),
            queue=Queue("values_to_confirm", _("Queried values to confirm"), order=15),
        ),
        Step(
            "review",
            _("Review"),
            cards.review_card,
            forms.ReviewForm,
            help=_("You confirm that these values agree with the raw data. This does not release the batch."),
            who=(*ANALYST, *QA),
            source=UNSIGNED,
            target=Status.REVIEWED,
            barred=[Sifted(Check(OWN_WORK, reviewers.may_review), reviewers.none_new_by)],
            needs=[COMPLETE],
            due_if=[COUNTS],
            signs=cards.REVIEWED,
            prompt=_("Review it against the raw data. Whoever entered a value cannot."),
            queue=TO_REVIEW,
        ),
        Step(
            "review-in-part",
            _("Review the others' values"),
            cards.review_in_part,
            forms.ReviewForm,
            help=_(
                "You confirm that the values that you neither entered nor measured agree with the raw data."
            ),
            who=(*ANALYST, *QA),
            source=UNSIGNED,
            only_if=[reviewers.CAN_REVIEW_A_PART],
            needs=[COMPLETE],
            due_if=[COUNTS],
            signs=cards.MEANINGS[Kind.REVIEWED],
            prompt=_("Review the values that others entered. One of them then reviews the rest."),
            queue=TO_REVIEW,
        ),
        Step(
            "assess",
            _("Assess results"),
            cards.assess_results,
            forms.AssessmentForm,
            help=_("For results that are out of trend or extra. A failure is not cleared by this."),
            who=QA,
            only_if=[
                Sifted(
                    Check(_("The card has no extra or out-of-trend result to assess."), _can_be_assessed), Q()
                )
            ],
            barred=[
                Sifted(
                    Check(OWN_WORK, _may_assess),
                    lambda user: none_by(user, Result.objects.filter(card=OuterRef("pk"))),
                )
            ],
            due_if=[Must("", Q(STILL_COUNTS, needs_assessment=True))],
            signs=cards.MEANINGS[Kind.ASSESSED],
            prompt=_("Assess the results that are out of trend or extra."),
            queue=Queue("results_to_assess", _("Out-of-trend and extra results to assess"), order=15),
        ),
        Step(
            "withdraw-results",
            _("Withdraw results"),
            cards.withdraw_results,
            forms.WithdrawalForm,
            help=_(
                "For results that were entered on the wrong batch. They stay visible, and no longer count. "
                "If one was undetermined, someone else reviews the card. The others in QA are told."
            ),
            who=QA,
            source=[*UNSIGNED, Status.REVIEWED],
            only_if=[
                Check(
                    _("It has no result that can be withdrawn."),
                    lambda card, user: cards.withdrawable(sheet_of(card)),
                )
            ],
            signs=cards.MEANINGS[Kind.WITHDRAWN],
        ),
        open=UNSIGNED,
        counts=STILL_COUNTS,
        also_needed=[Finds(reviewers.lack_of_a_reviewer)],
        automatic=[(Status.REVIEWED, Status.CHANGED)],
    ),
    Watch(
        "cards_to_complete",
        _("Cards to complete"),
        where=Q(STILL_COUNTS, status__in=UNSIGNED, is_complete=False),
        model=InspectionCard,
        who=ANALYST,
        shown_under=Group.DO,
    ),
    Watch(
        "cards_without_a_reviewer",
        _("Cards that every reviewer had a hand in"),
        where=lambda user: AWAITS_REVIEW & reviewers.nobody_may_review(),
        is_urgent=True,
        model=InspectionCard,
        who=QA,
    ),
    Watch(
        "cards_undetermined",
        _("Undetermined results to put right"),
        where=Q(
            HAS_UNDETERMINED,
            Q(batch__status=Batch.Status.IN_PROGRESS, batch__source_system="")
            | Q(sample__status=Sample.Status.TAKEN, status__in=UNSIGNED),
            is_complete=True,
        ),
        model=InspectionCard,
        who=ANALYST,
        shown_under=Group.DO,
    ),
    Watch(
        "batches_to_test",
        _("Batches to test"),
        where=_lacks_a_card,
        model=Batch,
        who=ANALYST,
        shown_under=Group.DO,
    ),
    Steps(
        Product,
        Step(
            "judge-history",
            _("Judge the history"),
            history.judge_history_now,
            help=_(
                "Some history was imported before the product had a specification, and has no verdicts yet."
            ),
            who=AUTHORS,
            only_if=[Check(_("It has no history that waits for a specification."), _can_judge_history)],
            primary=True,
        ),
    ),
    Shows(InspectionCard, _on_a_card),
    Shows(Batch, _on_a_batch),
]
