"""What people say of a card: a reviewer's own grade, and QA's answer to a model's."""

from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance
from apps.grading.models import Grade, ReviewerGrade
from apps.inspections.models import InspectionCard
from apps.products.models import Batch
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused


@service()
def give_grade(user: User, card: InspectionCard, *, grade: str, reason: str = "") -> ReviewerGrade:
    if not reason.strip() and card.reviewer_grades.exists():
        raise Refused(
            {"reason": _("The card has a reviewer's rating already. Say why this one replaces it.")}
        )
    return save(ReviewerGrade(card=card, grade=grade, reason=reason, given_by=user))


@service()
def respond_to_grade(
    user: User,
    grade: Grade,
    *,
    response: str,
    reason: str,
    nonconformance: Nonconformance | None = None,
    other_products: bool = False,
    at: datetime | None = None,
) -> Grade:
    """Record what QA did, which takes the grade off the queue. It does nothing to the batch by itself."""
    if response not in Grade.Response.values:
        raise Refused({"response": _("Say what was done.")})
    if response == Grade.Response.HELD and not grade.card.batch.standing_holds.exists():
        raise Refused({"response": _("The batch is not on hold. Place the hold on its page first.")})
    if response == Grade.Response.NONCONFORMANCE and nonconformance is None:
        raise Refused({"nonconformance": _("Give its number. If there is none yet, report it first.")})
    if nonconformance:
        _check_case(nonconformance, grade.card.batch, other_products)
    grade.response, grade.response_note, grade.nonconformance = response, reason, nonconformance
    grade.responded_by, grade.responded_at, grade.awaits_qa = user, at or timezone.now(), False
    grade.save()
    return grade


def _check_case(case: Nonconformance, batch: Batch, is_confirmed: bool) -> None:
    if case.status == Nonconformance.Status.CANCELLED:
        raise Refused({"nonconformance": _("%(case)s was cancelled, and handles nothing.") % {"case": case}})
    is_foreign = (
        case.product_id not in (None, batch.product_id) and not case.affected.filter(batch=batch).exists()
    )
    if is_foreign and not is_confirmed:
        words = _("%(case)s is about %(product)s, and this is %(batch)s. Check its number, or confirm it.")
        raise Refused({"other_products": words % {"case": case, "product": case.product, "batch": batch}})


@service()
def take_back_response(user: User, grade: Grade, *, reason: str) -> Grade:
    grade.response, grade.response_note, grade.nonconformance = "", "", None
    grade.responded_by, grade.responded_at, grade.awaits_qa = None, None, True
    grade.save()
    return grade
