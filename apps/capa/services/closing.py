"""Closing, cancelling and reopening."""

from collections.abc import Iterator, Sequence
from datetime import date

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Action, AffectedBatch, Nonconformance
from apps.capa.models.advice import Target
from apps.capa.rules import Need, rules_for
from apps.capa.services.batches import record_decision
from apps.capa.services.changes import change, require_open, require_status, require_text
from apps.capa.services.flow import gaps_in_investigation
from apps.capa.services.suggestions import queue_suggestions, record_outcomes
from apps.capa.services.training import learn_again
from apps.products.models import Batch
from apps.records.models import User
from apps.records.refusals import Refused
from apps.records.roles import Role
from apps.records.services.acting import service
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
    if case.category_id and case.risk not in ("", Risk.UNDETERMINED):
        return []
    return [Need(_("Settle the category and the risk."), Role.QA.label)]


def can_close_as_minor(case: Nonconformance) -> bool:
    return case.status == Status.ASSESSED and case.risk == Risk.MINOR and case.origin != OOS


def authors_of(case: Nonconformance) -> list[User]:
    """Return who may not sign the closure: its investigator, and its reporter unless that leaves nobody who can."""
    authors = [user for user in (case.investigated_by, *rules_for(case).authors(case)) if user]
    if case.reported_by is None:
        return authors
    others = User.holding(Role.QA).exclude(pk__in=[user.pk for user in (*authors, case.reported_by)])
    return [*authors, case.reported_by] if not authors or others.exists() else authors


@service(Role.QA)
def close_nonconformance(
    user: User, case: Nonconformance, *, proof: Proof, justification: str = "", on: date | None = None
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
        if not case.actions.filter(status=Action.Status.DONE).exists():
            raise Refused({"justification": _("No action was done. Say why none is needed.")})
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
    complete, stays open and the answer is False.
    """
    require_open(case)
    require_text(reason=reason)
    if case.origin != OOS:
        raise Refused(_("Only an out-of-specification result can be invalidated."))
    if matters := list(rules_for(case).open_matters(case)):
        raise Refused([str(matter) for matter in matters])
    for link in case.undecided.filter(batch__in=batches):
        record_decision(user, link, AffectedBatch.Decision.NO_IMPACT, reason, proof, on)
    if any(loose_ends(case)):
        return False
    _close(user, case, Closure.INVALIDATED, reason, proof, on)
    return True


def _close(
    user: User, case: Nonconformance, closure: str, justification: str, proof: Proof, on: date | None
) -> Nonconformance:
    on = on or timezone.localdate()
    change(case, status=Status.CLOSED, closure=closure, justification=justification, ended_on=on)
    sign(user, case, CLOSED, proof, justification)
    learn_again()
    return case


@service(Role.QA)
def cancel_nonconformance(
    user: User, case: Nonconformance, *, reason: str, on: date | None = None
) -> Nonconformance:
    require_open(case)
    require_text(reason=reason)
    if case.origin == OOS:
        raise Refused(
            _(
                "An out-of-specification result cannot be cancelled. It ends as invalidated, confirmed or inconclusive."
            )
        )
    # An action that also serves another open case goes on there.
    shared = Action.objects.filter(nonconformances__in=Nonconformance.still_open().exclude(pk=case.pk))
    elsewhere = set(case.actions.filter(pk__in=shared))
    if missing := [need for need in loose_ends(case) if need.record not in elsewhere]:
        raise Refused([_("Decide its batches and complete or cancel its actions first."), *map(str, missing)])
    return change(case, status=Status.CANCELLED, justification=reason, ended_on=on or timezone.localdate())


@service(Role.QA)
def reopen_nonconformance(user: User, case: Nonconformance, *, reason: str, proof: Proof) -> Nonconformance:
    """Take it up where it was closed. Decisions on batches stand: link a batch again to hold it again."""
    require_status(case, Status.CLOSED, Status.CANCELLED)
    require_text(reason=reason)
    was_learned = case.status == Status.CLOSED
    if case.closure == Closure.FULL:
        status = Status.ACTIONS
    else:
        status = Status.ASSESSED if was_learned and case.category_id and case.risk else Status.REPORTED
    change(case, status=status, closure="", justification="", ended_on=None)
    sign(user, case, REOPENED, proof, reason)
    queue_suggestions([case])
    if was_learned:
        learn_again()
    return case
