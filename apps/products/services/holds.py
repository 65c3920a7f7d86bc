"""Placing and lifting holds."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Hold
from apps.records.models import Listed, User
from apps.records.refusals import Refused
from apps.records.roles import Role
from apps.records.services.acting import save, service
from apps.records.services.outgoing import notify
from apps.records.services.signing import Proof, sign
from apps.records.tables import insert_all, select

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
    causes = list(causes)
    if not causes:
        return
    ids = {batch.pk for batch, _cause, _reason in causes}
    Batch.lock_all(ids)
    downstream = defaultdict(list)
    for origin, later in Batch.descendants(ids):
        downstream[origin].append(later)
    everything = ids.union(*downstream.values())
    key = ("batch_id", "lot_id", "record_table", "record_id")
    state = select(_STATE, list(everything))
    standing = {tuple(hold) for _status, *hold in state}
    holds = []
    for batch, cause, reason in causes:
        affected = [(batch_id, batch.pk) for batch_id in downstream[batch.pk]]
        for batch_id, lot_id in affected if only_downstream else [(batch.pk, None), *affected]:
            identity = (batch_id, lot_id, cause._meta.db_table, cause.pk)
            if identity not in standing or isinstance(cause, Batch):
                standing.add(identity)
                holds.append(Hold(**dict(zip(key, identity, strict=True)), reason=reason, placed_by=user))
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
