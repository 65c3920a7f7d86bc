"""Placing and lifting holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.conditions import is_held
from apps.products.models import Batch, Hold
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import Listed, User
from frame.records.signing import Proof, sign, sign_all
from frame.records.tables import insert_all, select
from frame.registry import Listener
from frame.workflow.steps import step_named

LIFTED = Phrase("hold.lifted", _("Hold lifted"))
INHERITED = Phrase("batch.held_for_lot", _("%(batch)s is on hold for a lot that it consumed: %(reason)s"))
FLAGGED = Phrase("batch.flagged", _("Released batch %(batch)s is flagged: %(reason)s"))
MORE_FLAGGED = Phrase("batch.more_flagged", _("Further released batches flagged with these: %(count)d."))
MOST_NOTICES = 50
"""One lot can reach thousands of batches, and a notice for each would bury every other."""
# Each batch's status and standing holds at once, as every failing result waits for them.
_STATE = """
    SELECT status, batch.id, lot_id, record_table, record_id FROM products_batch AS batch
    LEFT JOIN products_hold ON batch_id = batch.id AND lifted_at IS NULL WHERE batch.id = ANY (%s)
"""


class ReleaseInDoubt(Listener):
    """Called, under their locks, with each (batch, why) whose release is flagged, withdrawn or overturned."""


def deciders() -> QuerySet[User]:
    """Return who must hear of a batch in doubt."""
    return step_named(Batch, "hold").people()


def place_holds(
    user: User, causes: Iterable[tuple[Batch, Listed, str]], *, only_downstream: bool = False
) -> None:
    """For each (batch, cause, reason), hold the batch and every batch that it went into.

    Call it inside a service. A released batch is flagged by its hold, and QA is told. A cause holds a batch once.
    """
    holds = [_hold(batch, cause, reason) for batch, cause, reason in causes]
    _place(user, holds, only_downstream=only_downstream)


def _hold(batch: Batch, cause: Listed, reason: str, lot: Batch | None = None) -> Hold:
    return Hold(batch=batch, lot=lot, record_table=cause._meta.db_table, record_id=cause.pk, reason=reason)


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
        holds.append(_hold(batch, lot, _("%(lot)s was rejected.") % {"lot": lot}, lot))
    if holds:
        _place(user, holds)
        notify(deciders(), [(batch, INHERITED % {"batch": batch, "reason": holds[0].reason})])


def hold_for_removed_lots(user: User, batch: Batch, lots: Collection[Batch], reason: str) -> None:
    """Taking off a rejected or held lot removes what blocked the release, so a second person must agree."""
    in_doubt = Q(status=Batch.Status.REJECTED) | Q(is_held())
    message = _("%(user)s took off the lot %(lot)s, which is rejected or on hold: %(reason)s")
    removed = Batch.objects.filter(in_doubt, pk__in=[lot.pk for lot in lots])
    place_holds(
        user, [(batch, lot, message % {"user": user, "lot": lot, "reason": reason}) for lot in removed]
    )


def own_removal(user: User) -> Q:
    """Match the holds of `hold_for_removed_lots`: only they name another batch as their cause, and no lot."""
    return Q(placed_by=user, lot=None, record_table=Batch._meta.db_table) & ~Q(record_id=F("batch_id"))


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
    flags = [(released[hold.batch_id], hold.reason) for hold in holds if hold.batch_id in released]
    news = [(batch, FLAGGED % {"batch": batch, "reason": why}) for batch, why in flags[:MOST_NOTICES]]
    notify(deciders(), news)
    if untold := {batch for batch, _why in flags[MOST_NOTICES:]} - {batch for batch, _text in news}:
        page = Batch.list_url(queue="held_batches")
        notify(deciders(), [(None, MORE_FLAGGED % {"count": len(untold)})], page=page)
    ReleaseInDoubt.tell(flags)


@service()
def hold_batch(user: User, batch: Batch, *, reason: str) -> Batch:
    place_holds(user, [(batch, batch, reason)])
    return batch


@service()
def lift_hold(user: User, hold: Hold, *, reason: str) -> Batch:
    return save(hold, lifted_at=timezone.now()).batch


def lift_holds_of(user: User, batch: Batch, *, cause: Listed, reason: str, proof: Proof) -> None:
    """Lift what `cause` placed on this batch itself, inside a service. Holds further downstream stay."""
    for hold in Hold.of(cause).filter(batch=batch, lot=None, lifted_at=None):
        sign(user, save(hold, lifted_at=timezone.now()), LIFTED, proof, reason)


def lift_every_hold_of(user: User, cause: Listed, *, reason: str, proof: Proof) -> None:
    """Lift all that `cause` placed, downstream too, inside a service that has locked the batches."""
    holds = list(Hold.of(cause).filter(lifted_at=None).only("pk"))
    Hold.of(cause).filter(lifted_at=None).update(lifted_at=timezone.now())
    sign_all(user, holds, LIFTED, proof, reason)
