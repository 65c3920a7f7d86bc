"""What can be done to results and cards."""

from collections.abc import Iterator
from typing import Any

from django.db.models import BigIntegerField, Exists, OuterRef, Q
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Action, Nonconformance
from apps.inspections import forms
from apps.inspections.authorship import authors_behind, authors_of, none_by, withdrawals_in_doubt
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
from apps.inspections.worksheets.loading import sheet_of
from apps.products.models import Batch, Limit, Product, Specification
from apps.products.models.batch import SET_ASIDE
from apps.products.services.catalogue import AUTHORS
from frame.records.models import User
from frame.records.roles import Role
from frame.workflow.conditions import OWN_WORK, Check, Finds, Must, MustNot, Obstacle, Sifted, shared
from frame.workflow.queues import Group, Queue, Watch
from frame.workflow.steps import Shows, Step, records_naming, step_named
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


@shared
def _new_authors(card: InspectionCard) -> list[User]:
    """What an earlier review covered has had its second person, so it does not count again."""
    withdrew = User.objects.filter(pk__in=withdrawals_in_doubt(card).values("user"))
    return [*authors_of(card.results.filter(pk__gt=card.reviewed_through_id or 0)), *withdrew]


def _may_review(card: InspectionCard, user: User) -> bool:
    return user not in _new_authors(card)


def _lack_of_a_reviewer(card: InspectionCard) -> Iterator[Obstacle]:
    authors = _new_authors(card)
    if (
        authors
        and not step_named(InspectionCard, "review")
        .people()
        .exclude(pk__in=[each.pk for each in authors])
        .exists()
    ):
        text = _(
            "Everyone who may review it has entered or withdrawn a value. Give one more person an analyst's role."
        )
        yield Obstacle(text, who=Role.ADMINISTRATOR.label)


def _none_new_by(user: User) -> Q:
    reviewed = Coalesce(OuterRef("reviewed_through"), 0, output_field=BigIntegerField())
    withdrew = Exists(withdrawals_in_doubt(OuterRef(OuterRef("pk"))).filter(user=user))
    return none_by(user, Result.objects.filter(card=OuterRef("pk"), pk__gt=reviewed)) & ~Q(withdrew)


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
    card = InspectionCard.objects.filter(batch=OuterRef(OuterRef("pk")), stage=OuterRef("stage"))
    untested = Limit.objects.filter(~Exists(card), specification=OuterRef("specification"))
    return Q(Exists(untested), status=Batch.Status.IN_PROGRESS, source_system="")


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
            barred=[Sifted(Check(OWN_WORK, _may_review), _none_new_by)],
            needs=[Sifted(Finds(_missing), Q(is_complete=True))],
            due_if=[Must("", STILL_COUNTS)],
            signs=cards.REVIEWED,
            prompt=_("Review it against the raw data. Whoever entered a value cannot."),
            queue=Queue("cards_to_review", _("Cards to review"), order=10),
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
        also_needed=[Finds(_lack_of_a_reviewer)],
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
