"""Whose work a result is. Nobody signs for a result that they entered, or that names them as its analyst."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from apps.inspections.models import Assessment, Result, Verdict
from apps.inspections.worksheets.worksheet import Worksheet
from frame.records.models import Signature, User
from frame.records.roles import PEOPLE


def authors_of(results: QuerySet[Result]) -> list[User]:
    """Return who entered these results, and whom they name as analyst: by user name, full name or e-mail."""
    rows = set(results.filter(is_calculated=False).values_list("sender", "analyst"))
    senders, names = {sender for sender, _name in rows}, {_comparable(name) for _sender, name in rows} - {""}
    return [
        user
        for user in User.holding(*PEOPLE)
        if user.pk in senders or names & set(map(_comparable, (user.username, user.full_name, user.email)))
    ]


def _comparable(name: str) -> str:
    return " ".join(sorted(name.casefold().replace(",", " ").split()))


def authors_behind(sheet: Worksheet, ids: Collection[int]) -> list[User]:
    """Return the authors of these results and, for a calculated one, of its inputs."""
    lines = [line for line in sheet.lines.values() if any(entry.id in ids for entry in line.entries)]
    inputs = {entry.id for line in lines for source in sheet.sources_of(line)[1:] for entry in source.entries}
    return authors_of(Result.objects.filter(pk__in={*ids, *inputs}))


def withdrawals_in_doubt(card: Any) -> QuerySet[Signature]:
    """Return the signatures that withdrew an undetermined result of this card, which may have been a failure."""
    withdrawals = Assessment.objects.filter(
        card=card, kind=Assessment.Kind.WITHDRAWN, results__verdict=Verdict.UNDETERMINED
    )
    return Signature.objects.filter(record_table=Assessment._meta.db_table, record_id__in=withdrawals)


def none_by(user: User, results: QuerySet[Result]) -> Q:
    """For a queue: none of these results is the user's, by the usual ways to write their name."""
    given, _space, family = user.full_name.rpartition(" ")
    names = filter(
        None, [user.username, user.full_name, user.email, f"{family}, {given}", f"{family} {given}"]
    )
    own = results.filter(Q(Q(sender=user), *(Q(analyst__iexact=name) for name in names), _connector=Q.OR))
    # A subquery is asked record by record. With NOT EXISTS, Postgres reads every result first.
    return Q(IsNull(Subquery(own.filter(is_calculated=False).values("pk")[:1]), True))
