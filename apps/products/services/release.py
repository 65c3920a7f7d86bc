"""Releasing and rejecting batches."""

from datetime import date
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.conditions import review_of
from apps.products.models import Batch, TrailReview
from apps.products.names import BATCH_DISPOSED
from apps.products.services.holds import ReleaseInDoubt, place_holds
from frame.audit.reviewing import trail_as_shown
from frame.notifications.outgoing import publish
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Conflict, Refused
from frame.records.signing import Proof, sign

Status = Batch.Status
RELEASED = Phrase("batch.released", _("Batch released"))
REJECTED = Phrase("batch.rejected", _("Batch rejected"))
WITHDRAWN = Phrase("batch.release_withdrawn", _("Release withdrawn"))


@service()
def release_batch(
    user: User,
    batch: Batch,
    *,
    record_reviewed: bool,
    trail_reviewed: bool,
    proof: Proof,
    trail_comment: str = "",
    trail_seen: str | None = None,
    reason: str = "",
    on: date | None = None,
) -> Batch:
    """Release the batch. `reason` justifies a release over the blockers that allow one.

    `trail_seen` is the mark of the audit trail as the signer's page showed it.
    """
    if not record_reviewed:
        raise Refused({"record_reviewed": _("Release needs the review of the batch record.")})
    if not trail_reviewed:
        raise Refused({"trail_reviewed": _("Release needs the review of the audit trail.")})
    # The step has just worked these out, under the batch's lock.
    blockers = [str(blocker) for _title, found in review_of(batch) for blocker in found]
    if blockers and not reason.strip():
        raise Refused({"reason": [_("Justify the release over:"), *blockers]})
    _record_trail_review(user, batch, trail_comment, trail_seen)
    on = on or timezone.localdate()
    batch.released_on = batch.released_on or on
    _decide(batch, Status.RELEASED, on)
    statement = [str(_("The batch record was reviewed. The audit trail was reviewed.")), reason, *blockers]
    sign(user, batch, RELEASED, proof, "\n".join(filter(None, statement)))
    return batch


def _record_trail_review(user: User, batch: Batch, comment: str, seen: str | None) -> None:
    # What is stored is what is compared here, so that nothing can slip in between.
    trail = trail_as_shown(batch)
    if seen not in (None, trail.mark):
        message = _("The audit trail changed after you opened this page. Review it as it stands now.")
        raise Conflict(message, code="stale")
    if trail.exceptions and not comment.strip():
        raise Refused({"trail_comment": _("The audit trail has exceptions. Comment on them.")})
    save(TrailReview(batch=batch, reviewed_by=user, full_name=user.full_name, comment=comment, **vars(trail)))


@service()
def reject_batch(user: User, batch: Batch, *, reason: str, on: date | None = None) -> Batch:
    """Reject the batch, for good, and hold or flag every batch that it went into."""
    _cast_doubt(user, batch, REJECTED, _("%(lot)s was rejected: %(reason)s"), reason)
    return _decide(batch, Status.REJECTED, on or timezone.localdate())


@service()
def withdraw_release(user: User, batch: Batch, *, reason: str) -> Batch:
    _cast_doubt(user, batch, WITHDRAWN, _("The release of %(lot)s was withdrawn: %(reason)s"), reason)
    return _decide(batch, Status.IN_PROGRESS, None)


def _cast_doubt(user: User, lot: Batch, meaning: Phrase, text: Any, reason: str) -> None:
    place_holds(user, [(lot, lot, text % {"lot": lot, "reason": reason})], only_downstream=True)
    if lot.status == Status.RELEASED:
        ReleaseInDoubt.tell([(lot, f"{meaning}: {reason}")])


def _decide(batch: Batch, status: str, on: date | None) -> Batch:
    publish(BATCH_DISPOSED, [{"product": batch.product.code, "batch": batch.number, "status": status}])
    return save(batch, status=status, decided_on=on)
