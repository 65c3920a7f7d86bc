"""Closing and reopening."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa import past
from apps.capa.models import Action, AffectedBatch, EffectivenessCheck, Nonconformance, TimeLimits
from apps.capa.models.advice import Target
from apps.capa.models.nonconformance import SERIOUS
from apps.capa.rules import Need, rules_for
from apps.capa.services.batches import record_decision
from apps.capa.services.changes import change, require_open, require_status, require_text
from apps.capa.services.effectiveness import settle_checks
from apps.capa.services.flow import gaps_in_investigation
from apps.capa.services.signers import authors_of
from apps.capa.services.suggestions import queue_suggestions, record_outcomes
from apps.capa.services.training import learn_again
from apps.products.models import Batch
from apps.records.models import User
from apps.records.refusals import Refused
from apps.records.roles import Role
from apps.records.services.acting import service
from apps.records.services.outgoing import notify
from apps.records.services.signing import Proof, refuse_own_work, sign

Status, Risk, Closure = Nonconformance.Status, Nonconformance.Risk, Nonconformance.Closure
OOS = Nonconformance.Origin.OUT_OF_SPECIFICATION
CLOSED = _("Nonconformance closed")
REOPENED = _("Nonconformance reopened")


def loose_ends(case: Nonconformance) -> Iterator[Need]:
    """Yield what keeps a case from ending in any way."""
    yield from rules_for(case).open_matters(case)
    for link in case.undecided:
        yield Need(_("Decide on the batch: no impact, or reject."), Role.QA.label, link)
    for action in case.actions.filter(status=Action.Status.OPEN).select_related("owner", "type"):
        yield Need(
            _("Complete the action “%(type)s”.") % {"type": action.type},
            action.owner or Role.QA.label,
            action,
        )


def gaps_in_assessment(case: Nonconformance) -> list[Need]:
    if case.proposal:
        text = _("Sign or decline the proposal of %(user)s: %(proposal)s.")
        details = {"user": case.proposed_by, "proposal": case.get_proposal_display()}
        return [Need(text % details, _("Someone else in QA"))]
    if (risk := past.standing_risk(case)) in SERIOUS and risk != case.risk:
        text = _("One person lowered the risk. Assess it again, so that a second can sign.")
        return [Need(text, Role.QA.label)]
    if case.category_id and case.risk not in ("", Risk.UNDETERMINED):
        return []
    return [Need(_("Settle the category and the risk."), Role.QA.label)]


def remedies(case: Nonconformance) -> QuerySet[Action]:
    """Return the actions that count towards closing: not the cancelled, nor those judged ineffective."""
    actions = case.actions.exclude(status=Action.Status.CANCELLED)
    return actions.exclude(effectiveness__status=EffectivenessCheck.Status.INEFFECTIVE)


def lacks_a_check(case: Nonconformance) -> bool:
    """Whether a major or critical case has remedies, and a check of none of them."""
    checks = list(remedies(case).values_list("effectiveness", flat=True))
    return case.risk in SERIOUS and bool(checks) and not any(checks)


def can_close_as_minor(case: Nonconformance) -> bool:
    return case.status == Status.ASSESSED and case.risk == Risk.MINOR and case.origin != OOS


@service(Role.QA)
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
    require_open(case)
    if case.status == Status.ASSESSED and case.risk == Risk.MINOR and case.origin == OOS:
        raise Refused(_("An out-of-specification result cannot be closed as minor."))
    is_minor = can_close_as_minor(case)
    if not is_minor:
        require_status(case, Status.ACTIONS)
    refuse_own_work(user, *authors_of(case))
    missing = [
        *gaps_in_assessment(case),
        *([] if is_minor else gaps_in_investigation(case)),
        *loose_ends(case),
    ]
    if missing:
        raise Refused([_("It cannot be closed yet."), *map(str, missing)])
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


@service(Role.QA)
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

    Call it once the laboratory investigation has ended. A case with another batch to decide, or an action to
    complete, stays open and the answer is False. So does one that was rated major or critical.
    """
    require_open(case)
    require_text(reason=reason)
    if case.origin != OOS:
        raise Refused(_("Only an out-of-specification result can be invalidated."))
    if matters := list(rules_for(case).open_matters(case)):
        raise Refused([str(matter) for matter in matters])
    for link in case.undecided.filter(batch__in=batches):
        record_decision(user, link, AffectedBatch.Decision.NO_IMPACT, reason, proof, on)
    if any(loose_ends(case)) or past.standing_risk(case) in SERIOUS:
        return False
    _close(user, case, Closure.INVALIDATED, reason, proof, on)
    return True


def _close(
    user: User, case: Nonconformance, closure: str, justification: str, proof: Proof, on: date | None
) -> Nonconformance:
    on = on or timezone.localdate()
    change(case, status=Status.CLOSED, closure=closure, justification=justification, ended_on=on)
    sign(user, case, CLOSED, proof, f"{justification}\n{case.no_check_reason}".strip())
    learn_again()
    return case


@service(Role.QA)
def reopen_nonconformance(user: User, case: Nonconformance, *, reason: str, proof: Proof) -> Nonconformance:
    """Take it up again, with new time to investigate. Decisions on batches stand."""
    require_status(case, Status.CLOSED, Status.CANCELLED)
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
        "duplicate_of": None,
        "ended_on": None,
    }
    change(case, status=status, due_on=due_on, **ending)
    settle_checks(case)
    sign(user, case, REOPENED, proof, reason)
    if case.owner and case.owner != user:
        text = _("%(case)s was reopened: %(reason)s") % {"case": case, "reason": reason}
        notify([case.owner], [(case, text)])
    queue_suggestions([case])
    if was_learned:
        learn_again()
    return case
