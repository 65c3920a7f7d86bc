"""Who may not sign a case's closure, and making sure that someone still can."""

from django.utils.translation import gettext as _

from apps.capa import past
from apps.capa.models import Nonconformance
from apps.capa.rules import rules_for
from apps.records.models import User
from apps.records.refusals import Refused
from apps.records.roles import Role


def _writers(case: Nonconformance) -> list[User]:
    return [*past.investigators(case), *rules_for(case).authors(case)]


def authors_of(case: Nonconformance) -> list[User]:
    """Return its investigators, and its reporter unless that leaves nobody who can sign."""
    authors = _writers(case)
    if case.reported_by is None:
        return authors
    others = User.holding(Role.QA).exclude(pk__in=[user.pk for user in (*authors, case.reported_by)])
    return [*authors, case.reported_by] if not authors or others.exists() else authors


def leave_a_signer(user: User, case: Nonconformance) -> None:
    """Refuse a change that would make authors of everyone in QA, as the case could then never close."""
    staff = set(User.holding(Role.QA))
    if len(staff) > 1 and staff - set(_writers(case)) == {user}:
        raise Refused(
            _(
                "Everyone else in QA has worked on this investigation, so only you can sign its closure. "
                "Ask for the change in a comment, or send the case back."
            )
        )
