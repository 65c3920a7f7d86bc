"""Who may review a card. Where everyone had a hand in it, they review each other's values."""

from collections.abc import Iterator
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import BigIntegerField, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from apps.inspections.authorship import (
    authors_of,
    is_by,
    none_by,
    none_of,
    unreviewed,
    withdrawals_in_doubt,
    work_of_others,
)
from apps.inspections.models import InspectionCard, Result
from frame.records.models import User
from frame.records.roles import Role
from frame.records.subqueries import has_any
from frame.site.kept_rows import Among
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


def _of_the_card(field: str, levels_out: int) -> Any:
    return OuterRef(field if levels_out == 1 else _of_the_card(field, levels_out - 1))


def _new_on_the_card(levels_out: int) -> QuerySet[Result]:
    reviewed = Coalesce(_of_the_card("reviewed_through", levels_out), 0, output_field=BigIntegerField())
    return unreviewed(_of_the_card("pk", levels_out), reviewed)


def none_new_by(user: User | None) -> Q:
    """None stands for each person of a subquery, which puts the card one level further out."""
    levels_out = 1 if user else 2
    withdrew = withdrawals_in_doubt(_of_the_card("pk", levels_out + 1)).filter(user=user or OuterRef("pk"))
    return none_by(user, _new_on_the_card(levels_out)) & ~Q(Exists(withdrew))


def nobody_may_review() -> Q:
    # As an array the reviewers are found once. Otherwise every account is read again for each card.
    reviewers = Among(F("pk"), ArraySubquery(_reviewers().order_by().values("pk")))
    return ~has_any(User.objects.filter(reviewers, none_new_by(None)))


CAN_REVIEW_A_PART = Sifted(
    Check(
        _("This is for the values of others, on a card that every reviewer had a hand in."),
        _can_review_a_part,
    ),
    lambda user: ~none_of(_new_on_the_card(1).exclude(is_by(user))) & nobody_may_review(),
)
