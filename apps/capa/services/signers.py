"""Who may not sign a case's closure besides its investigators, and making sure that someone still can."""

from django.utils.translation import gettext_lazy as _

from apps.capa import past
from apps.capa.models import Nonconformance
from apps.capa.rules import rules_for
from frame.records.models import User
from frame.workflow.steps import step_named

LAST_SIGNER = _(
    "Everyone else in QA has worked on this investigation, so only you can sign its closure. "
    "Reassign it if it is yours, ask for the change in a comment, or send the case back."
)


def _authors(case: Nonconformance) -> set[User]:
    return {*past.investigators(case), *rules_for(case).authors(case)}


def _signers() -> set[User]:
    return set(step_named(Nonconformance, "close").people())


def is_independent(case: Nonconformance, user: User) -> bool:
    """The reporter may sign only if others did the work, and nobody else is left who can."""
    if user in rules_for(case).authors(case):
        return False
    return case.reported_by_id != user.pk or bool(
        (authors := _authors(case)) and _signers() - authors == {user}
    )


def leaves_a_signer(case: Nonconformance, user: User) -> bool:
    """Say whether someone could still close the case if `user` became one of its authors."""
    return len(signers := _signers()) == 1 or user not in signers or signers - _authors(case) != {user}
