"""Cancelling a duplicate, or a report that was made in error."""

from datetime import date

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa import past
from apps.capa.conditions import loose_ends
from apps.capa.models import Action, AffectedBatch, Nonconformance, RelatedCase
from apps.capa.models.nonconformance import SERIOUS, severity
from apps.capa.services.batches import move_holds
from apps.capa.services.changes import change, require_text
from apps.capa.services.effectiveness import settle_checks
from frame.phrases import Phrase
from frame.records.acting import service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.signing import Proof, sign
from frame.workflow.steps import step_named

Status, Origin, Proposal = Nonconformance.Status, Nonconformance.Origin, Nonconformance.Proposal
Risk = Nonconformance.Risk
CANCELLED = Phrase("nonconformance.cancelled", _("Cancellation approved"))


@service()
def cancel_nonconformance(
    user: User,
    case: Nonconformance,
    *,
    reason: str,
    duplicate_of: Nonconformance | None = None,
    on: date | None = None,
) -> Nonconformance:
    """Cancel a case that is minor and was never rated higher. For any other, only propose that."""
    require_text(reason=reason)
    _check(user, case, duplicate_of)
    # A report that nobody has rated may be anything, an injury too.
    if case.origin == Origin.FOLLOW_UP or case.risk != Risk.MINOR or past.highest_risk(case) in SERIOUS:
        return case.propose(user, Proposal.CANCEL, reason, duplicate_of=duplicate_of)
    step_named(Nonconformance, "cancel").announce(user, case, Status.CANCELLED.label, reason, case.reporters)
    return _cancel(user, case, reason, duplicate_of, on)


@service()
def approve_cancellation(user: User, case: Nonconformance, *, proof: Proof) -> Nonconformance:
    reason, original = case.proposal_reason, case.duplicate_of
    _check(user, case, original)
    _cancel(user, case.answer_proposal(user), reason, original, None)
    sign(user, case, CANCELLED, proof, case.justification)
    return case


def _check(user: User, case: Nonconformance, original: Nonconformance | None) -> None:
    if original:
        original.lock()
        _check_original(case, original)
    # An action that also serves another open case goes on there, and so does a duplicate's batch.
    shared = Action.objects.filter(nonconformances__in=Nonconformance.still_open().exclude(pk=case.pk))
    elsewhere = {*case.actions.filter(pk__in=shared), *(case.undecided if original else ())}
    if missing := [need for need in loose_ends(case, user) if need.record not in elsewhere]:
        raise Refused([_("Decide its batches and complete or cancel its actions first."), *map(str, missing)])


def _check_original(case: Nonconformance, original: Nonconformance) -> None:
    risk = past.standing_risk(case)
    if original == case or original.status == Status.CANCELLED:
        problem = _("Name another case, and one that is not cancelled.")
    elif not original.is_open and case.undecided.exists():
        problem = _("%(original)s is closed and cannot hold the batches. Reopen it first.")
    elif risk in SERIOUS and severity(original.risk) < severity(risk):
        problem = _("%(original)s is not rated as high as this case. Assess it first.")
    else:
        return
    raise Refused({"duplicate_of": problem % {"original": original}})


def _cancel(
    user: User, case: Nonconformance, reason: str, original: Nonconformance | None, on: date | None
) -> Nonconformance:
    if original:
        if links := list(case.undecided):
            move_holds(user, case, original, [link.batch for link in links])
            AffectedBatch.objects.filter(pk__in=[link.pk for link in links]).update(
                decision=AffectedBatch.Decision.MOVED,
                reason=_("%(original)s holds it now.") % {"original": original},
                decided_by=user,
                decided_on=on or timezone.localdate(),
            )
        (RelatedCase.of(case) & RelatedCase.of(original)).delete()
        earlier, later = sorted([case, original], key=lambda each: (each.reported_at, each.pk))
        RelatedCase.objects.create(
            nonconformance=later, other=earlier, kind=RelatedCase.Kind.DUPLICATE, confirmed_by=user
        )
    ending = {"justification": reason, "duplicate_of": original, "ended_on": on or timezone.localdate()}
    change(case.drop_proposal(), status=Status.CANCELLED, **ending)
    settle_checks(case)
    return case
