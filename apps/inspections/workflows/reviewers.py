"""Who may review a card. Where everyone had a hand in it, they review each other's values."""

from collections.abc import Iterator

from django.db.models import BigIntegerField, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from apps.inspections.authorship import (
    authors_of,
    is_by,
    none_of,
    unreviewed,
    withdrawals_in_doubt,
    work_of_others,
)
from apps.inspections.marks import marks_of_user
from apps.inspections.models import InspectionCard, Result
from frame.records.models import User
from frame.records.roles import Role
from frame.workflow.conditions import Check, Obstacle, Sifted, shared
from frame.workflow.steps import step_named


def _new_results(card: InspectionCard) -> QuerySet[Result]:
    return unreviewed(card, card.reviewed_through_id or 0)


@shared
def _new_authors(card: InspectionCard) -> list[User]:
    withdrew = User.objects.filter(pk__in=withdrawals_in_doubt(card).values("user"))
    return [*authors_of(_new_results(card)), *withdrew]


def may_review(card: InspectionCard, user: User) -> bool:
    return user not in _new_authors(card)


def _reviewers() -> QuerySet[User]:
    return step_named(InspectionCard, "review").people()


@shared
def _lacks_a_reviewer(card: InspectionCard) -> bool:
    authors = [each.pk for each in _new_authors(card)]
    return bool(authors) and not _reviewers().exclude(pk__in=authors).exists()


def _can_review_a_part(card: InspectionCard, user: User) -> bool:
    return _lacks_a_reviewer(card) and bool(work_of_others(user, _new_results(card)))


def lack_of_a_reviewer(card: InspectionCard) -> Iterator[Obstacle]:
    if _lacks_a_reviewer(card) and not any(_can_review_a_part(card, user) for user in _reviewers()):
        text = _(
            "Everyone who may review it has entered or withdrawn a value. Give one more person an analyst's role."
        )
        yield Obstacle(text, who=Role.ADMINISTRATOR.label)


# The same in SQL, for the queues.


def none_new_by(user: User) -> Q:
    return ~Q(author_marks__overlap=marks_of_user(user))


def nobody_may_review() -> Q:
    return Q(*(~none_new_by(each) for each in _reviewers()))


def _has_a_part_for(user: User) -> Q:
    reviewed = Coalesce(OuterRef("reviewed_through"), 0, output_field=BigIntegerField())
    return nobody_may_review() & ~none_of(unreviewed(OuterRef("pk"), reviewed).exclude(is_by(user)))


CAN_REVIEW_A_PART = Sifted(
    Check(
        _("This is for the values of others, on a card that every reviewer had a hand in."),
        _can_review_a_part,
    ),
    _has_a_part_for,
)
