"""The conditions of release. Any app can register one; this app's own are at the end."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Consumption, Hold, Specification
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.subqueries import has_any
from frame.registry import Hook
from frame.site.current import active
from frame.site.kept_rows import Kept
from frame.workflow.conditions import NoneOf, Obstacle, afresh, shared

Status = Batch.Status


@dataclass(frozen=True, kw_only=True)
class Blocker(Obstacle):
    can_be_justified: bool = False
    barred: tuple[User, ...] = ()
    """Who may not sign that justification, having made the decision behind it."""


@dataclass(frozen=True)
class ReleaseCondition(Hook):
    title: Any
    blockers: Callable[[Batch], Iterable[Blocker]]
    """Yields what blocks release. Whatever it reads must change only under the batch's lock."""
    where: Callable[[User], Q] = lambda user: Q()
    """Matches the batches that it lets this person release. It only fills the queue: `blockers` decides."""
    order: int = 50
    is_adverse: bool = True
    """Whether what it finds speaks against the batch, which then cannot be cancelled as registered in error."""

    @classmethod
    def of(cls, title: Any, rows: NoneOf, *, can_be_justified: bool = False) -> "ReleaseCondition":
        """Keep a batch from release while any of `rows` belongs to it, or until its release over them is justified."""

        def find(batch: Batch) -> Iterator[Blocker]:
            for each in rows.obstacles(batch, User()):
                yield Blocker(each.text, each.record, each.who, can_be_justified=can_be_justified)

        return cls(title, find) if can_be_justified else cls(title, find, rows.q)


def conditions() -> list[ReleaseCondition]:
    return sorted(active(ReleaseCondition.all()), key=lambda condition: condition.order)


@shared
def review_of(batch: Batch) -> list[tuple[Any, list[Blocker]]]:
    return [(condition.title, list(condition.blockers(batch))) for condition in conditions()]


def review(batch: Batch) -> list[tuple[Any, list[Blocker]]]:
    """Return each condition's title with what keeps it from being met now. `review_of` is for a page."""
    return review_of(afresh(batch))


def refuse_to_lift_conditions(apps: Collection[str]) -> None:
    """Switching an app off must free no batch that one of its conditions keeps back."""
    undecided = Batch.objects.filter(status=Status.IN_PROGRESS, source_system="").select_related("product")
    for condition in (each for each in conditions() if each.app in apps):
        for batch in undecided.order_by("pk").iterator():
            if any(True for _blocker in condition.blockers(batch)):
                message = _(
                    "%(batch)s does not meet “%(condition)s”. Settle that, or decide on the batch first."
                )
                raise Refused(message % {"batch": batch, "condition": condition.title})


def is_held(batch: str = "pk") -> Exists:
    return Exists(Hold.objects.filter(batch=OuterRef(batch), lifted_at=None))


def _specification(batch: Batch) -> Iterator[Blocker]:
    if batch.is_history:
        yield Blocker(_("History from another system cannot be released here."))
    elif not batch.specification or batch.specification.status != Specification.Status.APPROVED:
        yield Blocker(
            _("No specification was in force when the batch was registered. Pin one."), batch.product
        )


def _dates(batch: Batch) -> Iterator[Blocker]:
    day = batch.decided_on or timezone.localdate()
    if batch.manufactured_on and batch.manufactured_on > day:
        yield Blocker(
            _("Its date of manufacture, %(day)s, is in the future.") % {"day": batch.manufactured_on}
        )
    if batch.expires_on and batch.expires_on < day:
        yield Blocker(_("The batch expired on %(day)s.") % {"day": batch.expires_on})


def _is_current(user: User) -> Q:
    today = timezone.localdate()
    return ~Q(manufactured_on__gt=today) & ~Q(expires_on__lt=today)


def _holds(batch: Batch) -> Iterator[Blocker]:
    for hold in Kept(batch.pk, lambda pk: Batch(pk=pk).standing_holds.select_related("batch__product")):
        yield Blocker(hold.reason, hold)


def _lots(batch: Batch) -> Iterator[Blocker]:
    for lot in Kept(
        batch.pk, lambda pk: Batch(pk=pk).lots.select_related("product").annotate(is_held=is_held())
    ):
        if lot.status != Status.RELEASED:
            yield Blocker(lot.get_status_display(), lot)
        elif lot.is_history:
            yield Blocker(_("History from another system cannot support a release."), lot)
        elif lot.is_held:
            yield Blocker(_("Flagged after its release"), lot)
        elif lot.expires_on and batch.manufactured_on and lot.expires_on < batch.manufactured_on:
            text = _("It expired on %(day)s, before this batch was made.") % {"day": lot.expires_on}
            yield Blocker(text, lot, can_be_justified=True)


def _has_sound_lots(user: User) -> Q:
    is_sound = Q(~is_held("lot"), lot__status=Status.RELEASED, lot__source_system="")
    return ~has_any(Consumption.objects.filter(~is_sound, batch=OuterRef("pk")))


OWN_CONDITIONS = [
    ReleaseCondition(
        _("An approved specification"),
        _specification,
        lambda user: ~Q(specification=None),
        0,
        is_adverse=False,
    ),
    ReleaseCondition(_("Made, and not expired"), _dates, _is_current, 5, is_adverse=False),
    ReleaseCondition(_("No hold"), _holds, lambda user: Q(~is_held()), 60),
    ReleaseCondition(_("Every consumed lot released"), _lots, _has_sound_lots, 80, is_adverse=False),
]
