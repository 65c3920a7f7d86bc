"""What people say of a card: a reviewer's own grade, and QA's answer to a model's."""

from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance
from apps.grading.models import Grade, ReviewerGrade
from apps.inspections.models import InspectionCard
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Conflict, Refused
from frame.records.roles import Role


@service(Role.ANALYST, Role.QA)
def give_grade(user: User, card: InspectionCard, *, grade: str, reason: str = "") -> ReviewerGrade:
    if not reason.strip() and card.reviewer_grades.exists():
        raise Refused({"reason": _("The card has a reviewer's grade already. Say why this one replaces it.")})
    return save(ReviewerGrade(card=card, grade=grade, reason=reason, given_by=user))


@service(Role.QA)
def respond_to_grade(
    user: User,
    grade: Grade,
    *,
    response: str,
    reason: str,
    nonconformance: Nonconformance | None = None,
    at: datetime | None = None,
) -> Grade:
    """Record what QA did, which takes the grade off the queue. It does nothing to the batch by itself."""
    if grade.response:
        raise Conflict(_("%(user)s has already recorded what was done.") % {"user": grade.responded_by})
    if not grade.is_current:
        raise Conflict(_("The card has changed or was graded again. Open the card for its present grade."))
    if response not in Grade.Response.values:
        raise Refused({"response": _("Say what was done.")})
    if response == Grade.Response.HELD and not grade.card.batch.standing_holds.exists():
        raise Refused({"response": _("The batch is not on hold. Place the hold on its page first.")})
    if response == Grade.Response.NONCONFORMANCE and nonconformance is None:
        raise Refused({"nonconformance": _("Give its number. If there is none yet, report it first.")})
    grade.response, grade.response_note, grade.nonconformance = response, reason, nonconformance
    grade.responded_by, grade.responded_at, grade.awaits_qa = user, at or timezone.now(), False
    grade.save()
    return grade
