"""Reviewing a card, and QA's word on results that no plan called for."""

from datetime import date

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.inspections.models import Assessment, InspectionCard, Result
from apps.inspections.worksheets.loading import Worksheets, read_sheet
from apps.inspections.worksheets.storing import store
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.models import Batch
from apps.records.models import User
from apps.records.refusals import Refused
from apps.records.roles import Role
from apps.records.services.acting import save, service
from apps.records.services.signing import Proof, refuse_if_locked, refuse_own_work, sign

REVIEWED = _("Results reviewed")
ASSESSED = _("Results assessed")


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


@service(Role.QA)
def assess_results(
    user: User, card: InspectionCard, *, reason: str, proof: Proof, designated: Result | None = None
) -> InspectionCard:
    """Assess the card's extra results. `designated` makes its determination the reportable one of its test."""
    extras = [entry.id for line in read_sheet(card).lines.values() for entry in line.unassessed]
    if not extras and not designated:
        raise Refused(_("The card has no extra result to assess."))
    record_assessment(user, card, reason, proof, designated, extras)
    judge_again(user, card.batch)
    card.refresh_from_db()
    return card


def record_assessment(
    user: User, card: InspectionCard, reason: str, proof: Proof, designated: Result | None, extras: list[int]
) -> None:
    refuse_own_work(
        user, *authors_of(card.results.filter(pk__in=[*extras, *([designated.pk] if designated else [])]))
    )
    if designated and designated.pk not in designatable(read_sheet(card)):
        raise Refused(
            {"designated": _("Only a complete, passing determination on this card can be designated.")}
        )
    assessment = save(Assessment(card=card, designated=designated, reason=reason))
    assessment.results.set(extras)
    sign(user, assessment, ASSESSED, proof, reason)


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
