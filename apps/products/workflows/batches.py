"""What can be done to batches and holds."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products import forms
from apps.products.conditions import Blocker, conditions, is_held, review_of
from apps.products.models import Batch, Consumption, Hold, Specification
from apps.products.models.batch import SET_ASIDE
from apps.products.names import CREATE_BATCHES
from apps.products.services import batches, holds, release
from frame.phrases import Phrase
from frame.records.forms import ReasonForm
from frame.records.models import User
from frame.records.roles import QUALITY_STAFF, Role
from frame.records.subqueries import has_any
from frame.workflow.conditions import OWN_WORK, Check, Finds, Must, MustNot, NoneOf, Sifted
from frame.workflow.queues import Queue, Watch
from frame.workflow.revisions import Shows, records_naming
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps, Workflow

Status, QA = Batch.Status, (Role.QA,)
OPEN, RELEASED = Status.IN_PROGRESS, Status.RELEASED
TO_DECIDE = Queue("batches_to_release", _("Batches to release or reject"), order=25)


def _blockers(batch: Batch) -> list[Blocker]:
    return [blocker for _title, found in review_of(batch) for blocker in found]


def _first_in_the_way(batch: Batch) -> list[Blocker]:
    """The page lists every condition of release, so "Needed next" leads only to the first record to deal with."""
    firm = [] if batch.is_history else [each for each in _blockers(batch) if not each.can_be_justified]
    return [blocker for blocker in firm if blocker.record][:1]


def _against(batch: Batch) -> list[Blocker]:
    return [blocker for each in conditions() if each.is_adverse for blocker in each.blockers(batch)]


def _has_a_newer_version(user: User) -> Q:
    in_force = Specification.objects.filter(
        product=OuterRef("product"),
        status=Specification.Status.APPROVED,
        effective_on__lte=timezone.localdate(),
    )
    return Q(Exists(in_force.filter(version__gt=Coalesce(OuterRef("specification__version"), 0))))


def _can_never_be_released(user: User) -> Q:
    lots = Consumption.objects.filter(batch=OuterRef("pk"))
    rests_on_history = has_any(lots.exclude(lot__source_system=""))
    # While it is held for a rejected lot, that hold is what waits for QA.
    has_a_dead_lot = Q(has_any(lots.filter(lot__status__in=SET_ASIDE)), ~is_held())
    return Q(Q(expires_on__lt=timezone.localdate()) | rests_on_history | has_a_dead_lot, source_system="")


def _on_its_page(pk: int) -> Iterator[Any]:
    yield from records_naming(Batch, pk)
    yield Batch.objects.filter(went_into=pk)
    for batch in Batch.objects.filter(pk=pk).select_related("product"):
        yield batch.product_name
        yield [str(blocker) for blocker in _blockers(batch)]


LIVE = Must(_("History from another system cannot be decided on here."), Q(source_system=""))
NEVER_RELEASED = Must(_("It has been released, so it may have shipped."), Q(released_on=None))
RELEASABLE = Sifted(
    Finds(lambda batch: [blocker for blocker in _blockers(batch) if not blocker.can_be_justified]),
    lambda user: Q(*(condition.where(user) for condition in conditions())),
)
SECOND_SIGNER = Sifted(
    Check(
        _("You made a decision that this release rests on, so a second person must sign it."),
        lambda batch, user: not any(user in blocker.barred for blocker in _blockers(batch)),
    ),
    Q(),  # The conditions' own `where` leaves these out.
)
# A hold that came through a lot waits for the decision on that lot.
LOT_IS_SETTLED = Q(lot=None) | Q(~is_held("lot")) | Q(lot__status=Status.REJECTED)

BATCHES = [
    Workflow(
        Batch,
        Step(
            "add",
            _("Register a batch"),
            batches.create_batch,
            forms.NewBatchForm,
            who=batches.REGISTRARS,
            scope=CREATE_BATCHES,
        ),
        Step(
            "pin",
            _("Pin to the current specification"),
            batches.pin_specification,
            ReasonForm,
            help=_("A result that failed under the earlier version stays failed."),
            who=QA,
            source=[OPEN],
            only_if=[
                LIVE,
                Must(_("There is no other specification in force for this batch."), _has_a_newer_version),
            ],
            due_if=[Must("", Q(specification=None))],
            signs=Phrase("batch.pinned", _("Pinned to another specification")),
            prompt=_("Pin it to the specification, so that its results are judged."),
            queue=Queue("batches_to_pin", _("Batches with no specification")),
        ),
        Step(
            "release",
            _("Release"),
            release.release_batch,
            forms.ReleaseForm,
            who=QA,
            source=[OPEN],
            target=RELEASED,
            only_if=[LIVE],
            barred=[SECOND_SIGNER],
            needs=[RELEASABLE],
            due_if=[RELEASABLE],
            signs=release.RELEASED,
            template="products/release.html",
            prompt=_("Release it, or reject it."),
            queue=TO_DECIDE,
        ),
        Step(
            "hold",
            _("Put on hold"),
            holds.hold_batch,
            ReasonForm,
            help=_("Every batch that this one went into is held too. A released batch is flagged."),
            who=QA,
            source=[OPEN, RELEASED],
            signs=Phrase("batch.held", _("Batch put on hold")),
        ),
        Step(
            "reject",
            _("Reject"),
            release.reject_batch,
            ReasonForm,
            help=_("A rejection is final. Every batch that this one went into is held or flagged."),
            who=QA,
            source=[OPEN, RELEASED],
            target=Status.REJECTED,
            due_if=[Must("", lambda user: Q(_can_never_be_released(user), status=OPEN))],
            signs=release.REJECTED,
            prompt=_(
                "It has expired, or rests on history or a rejected lot. Correct its dates or lots, or reject it."
            ),
            queue=TO_DECIDE,
        ),
        Step(
            "edit",
            _("Edit"),
            batches.change_batch,
            forms.BatchForm,
            who=batches.REGISTRARS,
            source=[OPEN],
            scope=CREATE_BATCHES,
        ),
        Step(
            "withdraw-release",
            _("Withdraw the release"),
            release.withdraw_release,
            ReasonForm,
            help=_("Its certificate is flagged, and every batch that it went into is held or flagged."),
            who=QA,
            source=[RELEASED],
            target=OPEN,
            only_if=[LIVE],
            signs=release.WITHDRAWN,
        ),
        Step(
            "renumber",
            _("Correct the batch number"),
            batches.renumber_batch,
            forms.NumberForm,
            help=_("A card that was reviewed under the wrong number needs a new review."),
            who=QA,
            source=[OPEN],
            only_if=[LIVE, NEVER_RELEASED],
            needs=[MustNot(_("It is on hold. Have that decided first."), Q(is_held()))],
            signs=Phrase("batch.renumbered", _("Batch number corrected")),
        ),
        Step(
            "cancel",
            _("Cancel as registered in error"),
            batches.cancel_batch,
            ReasonForm,
            help=_(
                "For a batch that was never made, as one registered under the wrong product. "
                "It stays on record, its results no longer count, and its number is free again."
            ),
            who=QA,
            source=[OPEN],
            target=Status.CANCELLED,
            only_if=[LIVE, NEVER_RELEASED],
            needs=[
                Finds(_against),
                NoneOf(
                    _("Take it off this batch's lots first."),
                    lambda: Batch.objects.exclude(status=Status.CANCELLED),
                    "lots",
                ),
            ],
            signs=Phrase("batch.cancelled", _("Batch registered in error")),
        ),
        open=[OPEN],
        counts=Q(source_system=""),
        also_needed=[Finds(_first_in_the_way)],
    ),
    Shows(Batch, _on_its_page),
    Watch(
        "held_batches",
        _("Batches on hold or flagged"),
        where=Q(is_held()) & ~Q(status__in=SET_ASIDE),
        is_urgent=True,
        model=Batch,
        who=QUALITY_STAFF,
    ),
    Steps(
        Hold,
        Step(
            "lift",
            _("Lift the hold"),
            holds.lift_hold,
            ReasonForm,
            who=QA,
            only_if=[
                Must(_("This hold is already lifted."), Q(lifted_at=None)),
                Must(
                    lambda hold: (
                        _("It is lifted by QA's decision on the batch in %(cause)s.") % {"cause": hold.record}
                    ),
                    ~Q(lot=None) | Q(record_table=Batch._meta.db_table),
                ),
            ],
            barred=[MustNot(OWN_WORK, holds.own_removal)],
            due_if=[Must("", LOT_IS_SETTLED & ~Q(batch__status__in=SET_ASIDE))],
            signs=holds.LIFTED,
            prompt=_("Lift the hold, or reject the batch."),
            queue=Queue("holds_to_decide", _("Holds to lift or act on"), order=26),
        ),
    ),
]
