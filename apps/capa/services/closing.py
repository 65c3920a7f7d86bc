"""Closing and reopening."""

from collections.abc import Sequence
from datetime import date, timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa import past
from apps.capa.conditions import loose_ends
from apps.capa.models import Action, AffectedBatch, Nonconformance, TimeLimits
from apps.capa.models.advice import Target
from apps.capa.models.nonconformance import SERIOUS
from apps.capa.rules import rules_for
from apps.capa.services.batches import record_decision
from apps.capa.services.changes import announce, change, require_text
from apps.capa.services.effectiveness import settle_checks
from apps.capa.services.suggestions import queue_suggestions, record_outcomes
from apps.capa.services.training import learn_again
from apps.products.models import Batch
from frame.assignments.due_dates import lapse_extension
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import PEOPLE
from frame.records.signing import Proof, sign

Status, Closure = Nonconformance.Status, Nonconformance.Closure
OOS = Nonconformance.Origin.OUT_OF_SPECIFICATION
CLOSED = Phrase("nonconformance.closed", _("Nonconformance closed"))
REOPENED = Phrase("nonconformance.reopened", _("Nonconformance reopened"))
WAS_REOPENED = Phrase("nonconformance.was_reopened", _("%(case)s was reopened: %(reason)s"))


def remedies(case: Nonconformance) -> QuerySet[Action]:
    return Action.remedies().filter(nonconformances=case)


def lacks_a_check(case: Nonconformance) -> bool:
    """Whether a major or critical case has remedies, and a check of none of them."""
    checks = list(remedies(case).values_list("effectiveness", flat=True))
    return case.risk in SERIOUS and bool(checks) and not any(checks)


@service()
def close_nonconformance(
    user: User,
    case: Nonconformance,
    *,
    proof: Proof,
    justification: str = "",
    no_check_reason: str = "",
    on: date | None = None,
) -> Nonconformance:
    """`justification` says why a minor case needs no investigation, or why a case needs no action."""
    is_minor = case.status == Status.ASSESSED
    if not justification.strip():
        if is_minor:
            raise Refused({"justification": _("Say why it needs no investigation.")})
        if not remedies(case).exists():
            message = _(
                "No action was done, or only one that was judged ineffective. Say why none is needed."
            )
            raise Refused({"justification": message})
    if lacks_a_check(case):
        if not no_check_reason.strip():
            message = _("None of its actions has an effectiveness check. Say why this case needs none.")
            raise Refused({"no_check_reason": message})
        case.no_check_reason = no_check_reason
    if not is_minor:
        record_outcomes(user, case, [Target.ACTIONS], on)
    return _close(user, case, Closure.MINOR if is_minor else Closure.FULL, justification, proof, on)


@service(*PEOPLE)
def close_as_invalidated(
    user: User,
    case: Nonconformance,
    *,
    batches: Sequence[Batch],
    reason: str,
    proof: Proof,
    on: date | None = None,
) -> bool:
    """Free `batches` and close the case, under the signature that invalidated its results.

    The step that ended the laboratory investigation calls it, and says who may.
    A case with another batch to decide, or an action to
    complete, stays open and the answer is False. So does one that was rated major or critical.
    """
    require_text(reason=reason)
    if case.origin != OOS or not case.is_open:
        raise Refused(_("Only an out-of-specification case that is open can be invalidated."))
    if matters := list(rules_for(case).open_matters(case)):
        raise Refused([str(matter) for matter in matters])
    for link in case.undecided.filter(batch__in=batches):
        record_decision(user, link, AffectedBatch.Decision.NO_IMPACT, reason, proof, on)
    if loose_ends(case, user) or past.standing_risk(case) in SERIOUS:
        return False
    previous = case.status
    _close(user, case, Closure.INVALIDATED, reason, proof, on)
    announce([case], previous)
    lapse_extension(case)
    return True


def _close(
    user: User, case: Nonconformance, closure: str, justification: str, proof: Proof, on: date | None
) -> Nonconformance:
    on = on or timezone.localdate()
    change(case, status=Status.CLOSED, closure=closure, justification=justification, ended_on=on)
    sign(user, case, CLOSED, proof, f"{justification}\n{case.no_check_reason}".strip())
    learn_again()
    return case


@service()
def reopen_nonconformance(user: User, case: Nonconformance, *, reason: str) -> Nonconformance:
    """Take it up again, with new time to investigate. Decisions on batches stand."""
    require_text(reason=reason)
    was_learned = case.status == Status.CLOSED
    if case.closure == Closure.FULL:  # There is a reason to look again, so it is not ready to close.
        status: str = Status.INVESTIGATING
    elif case.closure == Closure.ELSEWHERE and case.category_id and case.risk:
        status = Status.ASSESSED
    else:
        status = past.status_before_the_end(case)
    due_on = timezone.localdate() + timedelta(days=TimeLimits.current().investigation_days)
    ending = {
        "closure": "",
        "justification": "",
        "no_check_reason": "",
        "no_action_reason": "",
        "duplicate_of": None,
        "ended_on": None,
    }
    change(case, status=status, due_on=due_on, **ending)
    settle_checks(case)
    if case.owner and case.owner != user:
        notify([case.owner], [(case, WAS_REOPENED % {"case": case, "reason": reason})])
    queue_suggestions([case])
    if was_learned:
        learn_again()
    return case
