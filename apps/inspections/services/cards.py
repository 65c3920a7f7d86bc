"""Reviewing a card, and a second person's word on results that are queried, out of trend or extra."""

import json
from collections.abc import Sequence
from datetime import date

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.services.changes import require_text
from apps.inspections.authorship import authors_behind, unreviewed, withdrawals_in_doubt, work_of_others
from apps.inspections.marks import WITHDREW, marks_of_card
from apps.inspections.models import Assessment, InspectionCard, Result, Sample
from apps.inspections.worksheets.entries import Determination
from apps.inspections.worksheets.loading import Worksheets, read_sheet
from apps.inspections.worksheets.storing import store
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.models import Batch
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import Signature, User
from frame.records.refusals import Refused
from frame.records.signing import Proof, refuse_own_work, sign
from frame.workflow.steps import step_named

Kind = Assessment.Kind
REVIEWED = Phrase("card.reviewed", _("Results reviewed"))
MEANINGS = {kind: Phrase(f"results.{kind}", kind.label) for kind in Kind}


@service()
def review_card(
    user: User, card: InspectionCard, *, proof: Proof, remark: str = "", on: date | None = None
) -> InspectionCard:
    """Sign that the results agree with the raw data. A card that failed is reviewed like any other."""
    save(
        card,
        status=InspectionCard.Status.REVIEWED,
        reviewed_by=user,
        reviewed_on=on or timezone.localdate(),
        reviewed_through=card.results.order_by("pk").last(),
        author_marks=marks_of_card(card),
    )
    sign(user, card, REVIEWED, proof, remark)
    return card


@service()
def review_in_part(user: User, card: InspectionCard, *, proof: Proof, remark: str = "") -> InspectionCard:
    """Review the values that others entered, so that one of them can review the rest."""
    ids = work_of_others(user, unreviewed(card, card.reviewed_through_id or 0))
    statement = remark.strip() or str(_("These values agree with the raw data."))
    record_assessment(user, card, Kind.REVIEWED, statement, proof, ids)
    return _judged_again(user, card)


def void_reviews(user: User, subject: Batch | Sample) -> None:
    subject.cards.filter(status=InspectionCard.Status.REVIEWED).update(status=InspectionCard.Status.CHANGED)


def reviews_of(card: InspectionCard) -> dict[Signature, set[int]]:
    """Return each review, oldest first, with the results that it was the first to cover."""
    reviews, covered = {}, set[int]()
    in_part = Assessment.objects.filter(card=card, kind=Kind.REVIEWED)
    of_parts = Signature.objects.filter(record_table=Assessment._meta.db_table, record_id__in=in_part)
    for signature in Signature.of(card).order_by().union(of_parts, all=True).order_by("id"):
        results = json.loads(signature.snapshot)["content"]["results"]
        signed = set(results) if signature.record_model is Assessment else {each["id"] for each in results}
        reviews[signature], covered = signed - covered, covered | signed
    return reviews


@service()
def confirm_values(
    user: User, card: InspectionCard, *, results: Sequence[Result], reason: str, proof: Proof
) -> InspectionCard:
    """Sign that queried values are what was measured, so that their limits judge them."""
    ids = {result.pk for result in results}
    if not ids or not ids <= {entry.id for entry in read_sheet(card).queried}:
        raise Refused({"results": _("Choose among the values of this card that are queried.")})
    record_assessment(user, card, Kind.CONFIRMED, reason, proof, ids)
    return _judged_again(user, card)


@service()
def assess_results(
    user: User, card: InspectionCard, *, reason: str, proof: Proof, designated: Result | None = None
) -> InspectionCard:
    """Assess the card's extra and out-of-trend results. `designated` makes its determination the reportable one."""
    ids = {entry.id for entry in read_sheet(card).unassessed}
    if not ids and not designated:
        raise Refused(_("The card has no extra or out-of-trend result to assess."))
    record_assessment(user, card, Kind.ASSESSED, reason, proof, ids, designated)
    return _judged_again(user, card)


@service()
def withdraw_results(
    user: User, card: InspectionCard, *, results: Sequence[Result], reason: str, proof: Proof
) -> InspectionCard:
    """Set aside the determinations of these results, which are of another batch or sample. They stay visible."""
    named = {result.pk for result in results}
    runs = [
        run for run in withdrawable(read_sheet(card)) if named & {entry.id for entry in run.current.values()}
    ]
    ids = {entry.id for run in runs for entry in run.current.values()}
    if not named or not named <= ids:
        raise Refused(
            {"results": _("A failure, or what it is calculated from, ends only by its investigation.")}
        )
    _withdraw(user, card, reason, proof, ids)
    step_named(InspectionCard, "withdraw-results").announce(user, card, Kind.WITHDRAWN.label, reason)
    return card


def _withdraw(user: User, card: InspectionCard, reason: str, proof: Proof, ids: set[int]) -> None:
    record_assessment(user, card, Kind.WITHDRAWN, reason, proof, ids)
    _judged_again(user, card)
    if withdrawals_in_doubt(card).filter(user=user).exists():
        save(card, author_marks=sorted({*card.author_marks, f"{WITHDREW}{user.pk}"}))


def void_results(user: User, card: InspectionCard, ids: set[int], reason: str, proof: Proof) -> None:
    """Withdraw the determinations of results that cannot be trusted. Call it inside a service.

    A failure ends only by its own investigation: an open one must come first, and a concluded one stands.
    """
    card.lock()
    runs = [
        run
        for line in read_sheet(card).lines.values()
        for run in line.determinations
        if not run.is_void and ids & {entry.id for entry in run.current.values()}
    ]
    for run in runs:
        if run.investigation and not run.investigation.is_locked:
            message = _(
                "%(card)s: a failure ends only by its investigation. Conclude or invalidate it in %(oos)s first."
            )
            raise Refused(message % {"card": card, "oos": run.investigation})
    if voided := {entry.id for run in runs if not run.has_failure for entry in run.current.values()}:
        _withdraw(user, card, reason, proof, voided)


def withdrawable(sheet: Worksheet) -> list[Determination]:
    """Return the measured determinations of tests on which no failure stands or rests."""
    lines = list(sheet.lines.values())
    failed = {source for line in lines if line.failures for source in sheet.sources_of(line)}
    return [run for line in lines if line not in failed and not line.criteria.formula for run in line.valid]


def record_assessment(
    user: User,
    card: InspectionCard,
    kind: Kind,
    reason: str,
    proof: Proof,
    ids: set[int],
    designated: Result | None = None,
) -> None:
    require_text(reason=reason)
    sheet = read_sheet(card)
    refuse_own_work(user, *authors_behind(sheet, ids | ({designated.pk} if designated else set())))
    if designated and designated.pk not in designatable(sheet):
        raise Refused(
            {"designated": _("Only a complete, passing determination on this card can be designated.")}
        )
    assessment = save(Assessment(card=card, kind=kind, designated=designated, reason=reason))
    assessment.results.set(ids)
    sign(user, assessment, MEANINGS[kind], proof, reason)


def _judged_again(user: User, card: InspectionCard) -> InspectionCard:
    judge_again(user, card.subject)
    card.refresh_from_db()
    return card


def designatable(sheet: Worksheet) -> dict[int, str]:
    """Return what QA may designate as reportable, each by the id of its first value, with its description."""
    return {
        run.current[1].id: f"{line.criteria.characteristic.name}, {run}: {run.judgement}"
        for line in sheet.lines.values()
        if len(line.determinations) > 1
        for run in line.may_be_designated
    }


def judge_again(user: User, subject: Batch | Sample) -> None:
    """Bring the cards of a locked batch or sample up to date with its specification and with QA's decisions."""
    store(user, list(Worksheets([subject]).sheets.values()))
