"""Placing and lifting holds."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Hold
from frame.notifications.outgoing import notify
from frame.records.acting import save, service
from frame.records.models import Listed, User
from frame.records.refusals import Refused
from frame.records.roles import Role
from frame.records.signing import Proof, sign
from frame.records.tables import insert_all, select

HELD = _("Batch put on hold")
LIFTED = _("Hold lifted")
# Each batch's status and standing holds at once, as every failing result waits for them.
_STATE = """
    SELECT status, batch.id, lot_id, record_table, record_id FROM products_batch AS batch
    LEFT JOIN products_hold ON batch_id = batch.id AND lifted_at IS NULL WHERE batch.id = ANY (%s)
"""

on_release_in_doubt: list[Callable[[list[tuple[Batch, str]]], None]] = []
"""Called, under their locks, with each released batch that is flagged, withdrawn or rejected, and why."""


def place_holds(
    user: User, causes: Iterable[tuple[Batch, Listed, str]], *, only_downstream: bool = False
) -> None:
    """For each (batch, cause, reason), hold the batch and every batch that it went into.

    Call it inside a service. A released batch is flagged by its hold, and QA is told. A cause holds a batch once.
    """
    holds = [Hold(batch=batch, record=cause, reason=reason) for batch, cause, reason in causes]
    _place(user, holds, only_downstream=only_downstream)


def inherit_holds(user: User, batch: Batch, lots: Collection[Batch]) -> None:
    """Hold a batch that has just taken in these lots, as it would be held had it taken them in earlier."""
    if not lots:
        return
    holds = [
        Hold(
            batch=batch,
            lot_id=hold.lot_id or hold.batch_id,
            record_table=hold.record_table,
            record_id=hold.record_id,
            reason=hold.reason,
        )
        for hold in Hold.objects.filter(batch__in=lots, lifted_at=None).order_by("pk")
    ]
    for lot in Batch.objects.filter(pk__in=[lot.pk for lot in lots], status=Batch.Status.REJECTED):
        holds.append(Hold(batch=batch, lot=lot, record=lot, reason=_("%(lot)s was rejected.") % {"lot": lot}))
    if holds:
        _place(user, holds)
        text = _("%(batch)s is on hold for a lot that it consumed: %(reason)s")
        notify(User.holding(Role.QA), [(batch, text % {"batch": batch, "reason": holds[0].reason})])


def _place(user: User, wanted: list[Hold], *, only_downstream: bool = False) -> None:
    if not wanted:
        return
    ids = {hold.batch_id for hold in wanted}
    Batch.lock_all(ids)
    downstream = defaultdict(list)
    for origin, later in Batch.descendants(ids):
        downstream[origin].append(later)
    everything = ids.union(*downstream.values())
    key = ("batch_id", "lot_id", "record_table", "record_id")
    state = select(_STATE, list(everything))
    standing = {tuple(hold) for _status, *hold in state}
    holds = []
    for hold in wanted:
        affected = [(batch_id, hold.lot_id or hold.batch_id) for batch_id in downstream[hold.batch_id]]
        for batch_id, lot_id in affected if only_downstream else [(hold.batch_id, hold.lot_id), *affected]:
            identity = (batch_id, lot_id, hold.record_table, hold.record_id)
            if identity not in standing or hold.record_model is Batch:
                standing.add(identity)
                holds.append(
                    Hold(**dict(zip(key, identity, strict=True)), reason=hold.reason, placed_by=user)
                )
    insert_all(holds)
    if released := {batch_id for status, batch_id, *_hold in state if status == Batch.Status.RELEASED}:
        _flag(Batch.objects.select_related("product").in_bulk(released), holds)


def _flag(released: dict[int, Batch], holds: list[Hold]) -> None:
    text = _("Released batch %(batch)s is flagged: %(reason)s")
    flags = [(released[hold.batch_id], hold.reason) for hold in holds if hold.batch_id in released]
    notify(User.holding(Role.QA), [(batch, text % {"batch": batch, "reason": why}) for batch, why in flags])
    for follow in on_release_in_doubt:
        follow(flags)


@service(Role.QA)
def hold_batch(user: User, batch: Batch, *, reason: str, proof: Proof) -> Batch:
    place_holds(user, [(batch, batch, reason)])
    sign(user, batch, HELD, proof, reason)
    return batch


@service(Role.QA)
def lift_hold(user: User, hold: Hold, *, reason: str, proof: Proof) -> Batch:
    if hold.is_locked:
        raise Refused(_("This hold is already lifted."))
    if hold.awaits_decision:
        raise Refused(_("It is lifted by QA's decision on the batch in %(cause)s.") % {"cause": hold.record})
    _lift(user, hold, reason, proof)
    return hold.batch


@service(Role.QA)
def lift_holds_of(user: User, batch: Batch, *, cause: Listed, reason: str, proof: Proof) -> None:
    """Lift what `cause` placed on this batch itself. Holds further downstream are each lifted on their own."""
    for hold in Hold.of(cause).filter(batch=batch, lot=None, lifted_at=None):
        _lift(user, hold, reason, proof)


def _lift(user: User, hold: Hold, reason: str, proof: Proof) -> None:
    save(hold, lifted_at=timezone.now())
    sign(user, hold, LIFTED, proof, reason)
