"""Who owns a record, and what each person has to do."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from frame.assignments.models import Assignable
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.registry import Hook
from frame.site.kept_rows import Among, Kept
from frame.workflow.steps import Step, step_named
from frame.workflow.workflows import Workflow

ASSIGNED = Phrase("work.assigned", _("%(work)s is assigned to you: %(what)s"))
HANDED_OVER = Phrase("work.handed_over", _("The open %(what)s of %(account)s are now yours: %(count)d."))
SOON = timedelta(days=7)


@dataclass(frozen=True)
class Ownership(Hook):
    """Whoever the step named `worked_in` admits may own a record of `model`."""

    model: Any
    worked_in: str

    @property
    def identity(self) -> Hashable:
        return self.model

    @property
    def work(self) -> Step:
        return step_named(self.model, self.worked_in)

    def open_records(self) -> QuerySet[Any]:
        workflow: Any = Workflow.find(self.model)
        return self.model._default_manager.filter(workflow.is_open)

    def stranded(self) -> Q:
        """Match the records that lack an owner, or whose owner has left or may no longer do the work."""
        able = self.work.people() | User.holding(*self.work.owner)
        return Q(owner__in=User.objects.exclude(pk__in=able)) | self.model.lacking_an_owner()


def can_own(model: type[Assignable], person: User | None) -> bool:
    ownership: Any = Ownership.find(model)
    return bool(person and person.is_staff and ownership.work.admits(person))


def assign(user: User, work: Assignable, owner: User) -> None:
    """Set the owner of a saved record, in memory, and tell them."""
    _require_able(owner, work)
    if owner.pk not in (work.owner_id, user.pk):
        notify([owner], [(work, ASSIGNED % {"work": work, "what": work.summary[:200]})])
    work.owner = owner


def _require_able(owner: User, work: Assignable) -> None:
    if not owner.is_staff:
        raise Refused({"owner": _("The owner must be a person with an active account.")})
    if not can_own(type(work), owner):
        message = _("%(owner)s has no role that may work on %(work)s.")
        raise Refused({"owner": message % {"owner": owner, "work": work}})


@service()
def reassign(user: User, work: Assignable, *, owner: User, reason: str) -> Any:
    assign(user, work, owner)
    return save(work)


def open_work_of(account: User) -> list[QuerySet[Any]]:
    return [each.open_records().filter(owner=account).order_by("pk") for each in Ownership.all()]


@service()
def hand_over(user: User, account: User, *, owner: User, reason: str) -> User:
    """Give all of an account's open work to one person, who gets one notice for each type of record."""
    if owner == account:
        raise Refused({"owner": _("Choose someone else.")})
    for records in open_work_of(account):
        # Only the rows themselves are locked: a record's own `lock` takes others too, which must come in order.
        if ids := list(records.select_for_update(no_key=True, of=["self"]).values_list("pk", flat=True)):
            model, locked = records.model, records.model._default_manager.filter(Among(F("pk"), ids))
            _require_able(owner, locked.earliest("pk"))
            locked.update(owner=owner)
            news = HANDED_OVER % {
                "account": account,
                "what": model._meta.verbose_name_plural,
                "count": len(ids),
            }
            notify({owner} - {user}, [(None, news)], page=model.list_url(mine="true"))
    return account


@dataclass(frozen=True)
class Assignment:
    record: Assignable

    @property
    def what(self) -> str:
        return self.record.summary

    @property
    def day(self) -> date:
        return self.record.due_on or date.max

    @property
    def is_overdue(self) -> bool:
        return self.day < timezone.localdate()

    @property
    def is_due_soon(self) -> bool:
        return self.day <= timezone.localdate() + SOON


def assignments_of(user: User, most: int) -> list[Assignment]:
    """Return the user's own work that is due first, for the home page and the daily reminder."""
    found: list[Assignment] = []
    for each in Ownership.all():
        if each.work.admits(user):
            found += map(Assignment, Kept(user.pk, _due_first, (each.model, most)))
    return sorted(found, key=lambda each: each.day)[:most]


def _due_first(owner: int, model: Any, most: int) -> QuerySet[Any]:
    own = model._default_manager.filter(model.awaiting_work(), owner=owner)
    return own.select_related(*model.named_with or [None]).order_by("due_on", "pk")[:most]
