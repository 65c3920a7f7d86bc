"""Reviewing a card, and a second person's word on results that are queried, out of trend or extra."""

import json
from collections.abc import Sequence
from datetime import date

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.services.changes import require_text
from apps.inspections.models import Assessment, InspectionCard, Result
from apps.inspections.worksheets.loading import Worksheets, read_sheet
from apps.inspections.worksheets.storing import store
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.models import Batch
from frame.records.acting import save, service
from frame.records.models import Signature, User
from frame.records.refusals import Refused
from frame.records.roles import Role
from frame.records.signing import Proof, refuse_if_locked, refuse_own_work, sign

REVIEWED = _("Results reviewed")
Kind = Assessment.Kind


def authors_of(results: QuerySet[Result]) -> list[User]:
    """Return who entered these results, and whom they name as analyst: by user name, full name or e-mail."""
    rows = set(results.filter(is_calculated=False).values_list("sender", "analyst"))
    senders, names = {sender for sender, _name in rows}, {_comparable(name) for _sender, name in rows} - {""}
    return [
        user
        for user in User.holding(Role.ANALYST, Role.QA)
        if user.pk in senders or names & set(map(_comparable, (user.username, user.full_name, user.email)))
    ]


def _comparable(name: str) -> str:
    return " ".join(sorted(name.casefold().replace(",", " ").split()))


def may_review(card: InspectionCard, user: User) -> bool:
    """What an earlier review covered has had its second person, so it does not count again."""
    return user not in authors_of(card.results.filter(pk__gt=card.reviewed_through_id or 0))


@service(Role.ANALYST, Role.QA)
def review_card(
    user: User, card: InspectionCard, *, proof: Proof, remark: str = "", on: date | None = None
) -> InspectionCard:
    """Sign that the results agree with the raw data. A card that failed is reviewed like any other."""
    refuse_if_locked(card)
    if card.status == InspectionCard.Status.HISTORY:
        raise Refused(_("History from another system is not reviewed here."))
    refuse_own_work(user, None if may_review(card, user) else user)
    sheet = read_sheet(card)
    if missing := sheet.missing():
        raise Refused(_("The card is incomplete. It still needs: %(tests)s.") % {"tests": ", ".join(missing)})
    save(
        card,
        status=InspectionCard.Status.REVIEWED,
        reviewed_by=user,
        reviewed_on=on or timezone.localdate(),
        reviewed_through=card.results.order_by("pk").last(),
    )
    sign(user, card, REVIEWED, proof, remark)
    return card


def reviews_of(card: InspectionCard) -> dict[Signature, set[int]]:
    """Return each review, oldest first, with the results that it was the first to cover."""
    reviews, covered = {}, set[int]()
    for signature in Signature.of(card):
        signed = {result["id"] for result in json.loads(signature.snapshot)["content"]["results"]}
        reviews[signature], covered = signed - covered, covered | signed
    return reviews


@service(Role.ANALYST, Role.QA)
def confirm_values(
    user: User, card: InspectionCard, *, results: Sequence[Result], reason: str, proof: Proof
) -> InspectionCard:
    """Sign that queried values are what was measured, so that their limits judge them."""
    ids = {result.pk for result in results}
    if not ids or not ids <= {entry.id for entry in read_sheet(card).queried}:
        raise Refused({"results": _("Choose among the values of this card that are queried.")})
    record_assessment(user, card, Kind.CONFIRMED, reason, proof, ids)
    return _judged_again(user, card)


@service(Role.QA)
def assess_results(
    user: User, card: InspectionCard, *, reason: str, proof: Proof, designated: Result | None = None
) -> InspectionCard:
    """Assess the card's extra and out-of-trend results. `designated` makes its determination the reportable one."""
    ids = {entry.id for entry in read_sheet(card).unassessed}
    if not ids and not designated:
        raise Refused(_("The card has no extra or out-of-trend result to assess."))
    record_assessment(user, card, Kind.ASSESSED, reason, proof, ids, designated)
    return _judged_again(user, card)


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
    sign(user, assessment, kind.label, proof, reason)


def authors_behind(sheet: Worksheet, ids: set[int]) -> list[User]:
    """Return the authors of these results and, for a calculated one, of its inputs."""
    lines = [line for line in sheet.lines.values() if any(entry.id in ids for entry in line.entries)]
    inputs = {entry.id for line in lines for source in sheet.sources_of(line)[1:] for entry in source.entries}
    return authors_of(Result.objects.filter(pk__in=ids | inputs))


def _judged_again(user: User, card: InspectionCard) -> InspectionCard:
    judge_again(user, card.batch)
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


def judge_again(user: User, batch: Batch) -> None:
    """Bring a locked batch's cards up to date with its specification and with QA's decisions."""
    store(user, list(Worksheets([batch]).sheets.values()))
