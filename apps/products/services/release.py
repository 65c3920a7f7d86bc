"""Releasing and rejecting batches. Higher apps add their conditions with `@release_condition`."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Hold, Specification
from apps.products.names import BATCH_DISPOSED
from apps.products.services.holds import on_release_in_doubt, place_holds
from frame.notifications.outgoing import publish
from frame.records.acting import save, service
from frame.records.models import Listed, User
from frame.records.refusals import Refused
from frame.records.roles import Role
from frame.records.signing import Proof, sign

Status = Batch.Status
RELEASED = _("Batch released")
REJECTED = _("Batch rejected")
WITHDRAWN = _("Release withdrawn")


@dataclass(frozen=True)
class Blocker:
    text: Any
    record: Listed | None = None
    """Where to go to clear it."""
    can_be_justified: bool = False
    barred: tuple[User, ...] = ()
    """Who may not sign that justification, having made the decision behind it."""

    def __str__(self) -> str:
        return f"{self.record}: {self.text}" if self.record else str(self.text)


Condition = Callable[[Batch], Iterable[Blocker]]
_conditions: list[tuple[int, Any, Condition]] = []


def release_condition(title: Any, order: int) -> Callable[[Condition], Condition]:
    """Register `condition(batch)`, which yields what blocks release. Whatever it reads must change only under
    the batch's lock. Import its module from the app's `steps`, which every process loads."""

    def decorate(condition: Condition) -> Condition:
        _conditions.append((order, title, condition))
        _conditions.sort(key=lambda entry: entry[0])
        return condition

    return decorate


def review(batch: Batch) -> list[tuple[Any, list[Blocker]]]:
    """Return each condition of release with what keeps it from being met."""
    return [(title, list(condition(batch))) for _order, title, condition in _conditions]


def review_for_page(batch: Batch) -> list[tuple[Any, list[Blocker]]]:
    """Work the review out once for all parts of a page. No decision may rest on it, as it is never renewed."""
    if "_review" not in vars(batch):
        vars(batch)["_review"] = review(batch)
    return vars(batch)["_review"]


@release_condition(_("An approved specification"), 0)
def _specification(batch: Batch) -> Iterator[Blocker]:
    if batch.is_history:
        yield Blocker(_("History from another system cannot be released here."))
    elif not batch.specification or batch.specification.status != Specification.Status.APPROVED:
        yield Blocker(
            _("No specification was in force when the batch was registered. Pin one."), batch.product
        )


@release_condition(_("Made, and not expired"), 5)
def _dates(batch: Batch) -> Iterator[Blocker]:
    day = batch.decided_on or timezone.localdate()
    if batch.manufactured_on and batch.manufactured_on > day:
        yield Blocker(
            _("Its date of manufacture, %(day)s, is in the future.") % {"day": batch.manufactured_on}
        )
    if batch.expires_on and batch.expires_on < day:
        yield Blocker(_("The batch expired on %(day)s.") % {"day": batch.expires_on})


@release_condition(_("No hold"), 60)
def _holds(batch: Batch) -> Iterator[Blocker]:
    for hold in batch.standing_holds.select_related("batch__product"):
        yield Blocker(hold.reason, hold)


@release_condition(_("Every consumed lot released"), 80)
def _lots(batch: Batch) -> Iterator[Blocker]:
    is_held = Exists(Hold.objects.filter(batch=OuterRef("pk"), lifted_at=None))
    for lot in batch.lots.select_related("product").annotate(is_held=is_held):
        if lot.status != Status.RELEASED:
            yield Blocker(lot.get_status_display(), lot)
        elif lot.is_history:
            yield Blocker(_("History from another system cannot support a release."), lot)
        elif lot.is_held:
            yield Blocker(_("Flagged after its release"), lot)
        elif lot.expires_on and batch.manufactured_on and lot.expires_on < batch.manufactured_on:
            text = _("It expired on %(day)s, before this batch was made.") % {"day": lot.expires_on}
            yield Blocker(text, lot, can_be_justified=True)


@service(Role.QA)
def release_batch(
    user: User, batch: Batch, *, record_reviewed: bool, proof: Proof, reason: str = "", on: date | None = None
) -> Batch:
    """Release the batch. `reason` justifies a release over the blockers that allow one."""
    if batch.is_locked:
        raise Refused(_("This batch is already %(status)s.") % {"status": batch.get_status_display().lower()})
    on = on or timezone.localdate()
    as_decided = copy(batch)
    as_decided.decided_on = on
    blockers = [blocker for _title, found in review(as_decided) for blocker in found]
    if firm := [blocker for blocker in blockers if not blocker.can_be_justified]:
        raise Refused([_("The batch cannot be released."), *map(str, firm)])
    if own := [blocker for blocker in blockers if user in blocker.barred]:
        raise Refused(
            [_("You made this decision, so a second person must sign the release:"), *map(str, own)]
        )
    if not record_reviewed:
        raise Refused({"record_reviewed": _("Release needs the review of the batch record.")})
    if blockers and not reason.strip():
        raise Refused({"reason": [_("Justify the release over:"), *map(str, blockers)]})
    statement = [str(_("The batch record was reviewed.")), reason, *map(str, blockers)]
    return _decide(user, batch, Status.RELEASED, on, RELEASED, proof, "\n".join(filter(None, statement)))


@service(Role.QA)
def reject_batch(user: User, batch: Batch, *, reason: str, proof: Proof, on: date | None = None) -> Batch:
    """Reject the batch, for good, and hold or flag every batch that it went into."""
    if batch.status == Status.REJECTED:
        raise Refused(_("This batch is already rejected."))
    _hold_downstream(user, batch, _("%(lot)s was rejected: %(reason)s"), reason)
    return _decide(user, batch, Status.REJECTED, on or timezone.localdate(), REJECTED, proof, reason)


@service(Role.QA)
def withdraw_release(user: User, batch: Batch, *, reason: str, proof: Proof) -> Batch:
    if batch.status != Status.RELEASED or batch.is_history:
        raise Refused(_("Only a release that was signed here can be withdrawn."))
    _hold_downstream(user, batch, _("The release of %(lot)s was withdrawn: %(reason)s"), reason)
    return _decide(user, batch, Status.IN_PROGRESS, None, WITHDRAWN, proof, reason)


def _hold_downstream(user: User, lot: Batch, text: Any, reason: str) -> None:
    place_holds(user, [(lot, lot, text % {"lot": lot, "reason": reason})], only_downstream=True)


def _decide(
    user: User, batch: Batch, status: str, on: date | None, meaning: Any, proof: Proof, reason: str
) -> Batch:
    for follow in on_release_in_doubt if batch.status == Status.RELEASED else ():
        follow([(batch, f"{meaning}: {reason}")])
    if status == Status.RELEASED:
        batch.released_on = batch.released_on or on
    save(batch, status=status, decided_on=on)
    sign(user, batch, meaning, proof, reason)
    publish(BATCH_DISPOSED, [{"product": batch.product.code, "batch": batch.number, "status": status}])
    return batch
