"""Whose work a result is. Nobody signs for a result that they entered, or that names them as its analyst."""

from collections.abc import Collection
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.inspections.marks import NAMES, comparable, names_of
from apps.inspections.models import Assessment, Result, Verdict
from apps.inspections.worksheets.worksheet import Worksheet
from frame.records.models import Signature, User
from frame.records.roles import PEOPLE
from frame.records.subqueries import has_any


def authors_of(results: QuerySet[Result]) -> list[User]:
    """Return who entered these results, and whom they name as analyst: by user name, full name or e-mail."""
    rows = set(results.filter(is_calculated=False).values_list("sender", "analyst"))
    authors, people = {sender for sender, _name in rows}, User.holding(*PEOPLE)
    if names := {comparable(name) for _sender, name in rows} - {""}:
        known = people.order_by().values_list("pk", *NAMES)
        authors |= {pk for pk, *own in known if not names.isdisjoint(map(comparable, own))}
    return list(people.filter(pk__in=authors))


def work_of_others(user: User, results: QuerySet[Result]) -> set[int]:
    """Return the ids of the measured ones among these results of which `user` is no author."""
    rows, names = results.filter(is_calculated=False).exclude(sender=user), names_of(user)
    return {pk for pk, analyst in rows.values_list("pk", "analyst") if comparable(analyst) not in names}


def unreviewed(card: Any, reviewed_through: Any) -> QuerySet[Result]:
    """What an earlier review covered has had its second person, so it does not count again."""
    later = Result.objects.filter(card=card, pk__gt=reviewed_through)
    in_part = Assessment.results.through.objects.filter(
        result=OuterRef("pk"), assessment__kind=Assessment.Kind.REVIEWED
    )
    return later.filter(~Exists(in_part))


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


def is_by(user: User) -> Q:
    """For a queue: match the user's results, by the usual ways to write their name."""
    given, _space, family = user.full_name.rpartition(" ")
    names = [user.username, user.full_name, user.email, f"{family}, {given}", f"{family} {given}"]
    is_named = ~Q(analyst="") & Q(*(Q(analyst__iexact=name) for name in names), _connector=Q.OR)
    return Q(sender=user) | is_named


def none_of(results: QuerySet[Result]) -> Q:
    return ~has_any(results.filter(is_calculated=False))


def none_by(user: User, results: QuerySet[Result]) -> Q:
    return none_of(results.filter(is_by(user)))
