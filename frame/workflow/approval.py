"""Records that authors draft and someone else approves."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db import models, transaction
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from frame.records.forms import ReasonForm
from frame.records.models import Record, User
from frame.records.refusals import Refused
from frame.records.roles import Roles
from frame.registry import Listener
from frame.workflow.conditions import Condition, Finds, MustNot, Obstacle, own_work
from frame.workflow.queues import Queue
from frame.workflow.steps import Step, step_named

DRAFT, APPROVED, CANCELLED = "draft", "approved", "cancelled"
ONLY_APPROVER = _("Only you can still approve %(record)s, so you cannot write in it. Comment instead.")


class DraftChanging(Listener):
    """Called with a draft that someone is about to change, or a part of which. It may raise `Refused`."""


class Approvable(Record):
    """Its `status` has at least `draft`, `approved` and `cancelled`."""

    status: Any
    authors = models.ManyToManyField(User, verbose_name=_("authors"), related_name="+")

    tones = {DRAFT: "warn", APPROVED: "good", CANCELLED: "plain"}

    class Meta:
        abstract = True

    @property
    def is_draft(self) -> bool:
        return bool(self.status == DRAFT)

    @property
    def is_locked(self) -> bool:
        return bool(self.status == APPROVED)

    def add_author(self, user: User, approvers: Sequence[User] = ()) -> None:
        """Note that `user` changes the draft or a part of it. Of `approvers`, the last one left is refused."""
        if not self.is_draft:
            raise Refused(_("%(record)s is locked. A change needs a new version.") % {"record": self})
        if approvers and (authors := set(self.authors.all())) and set(approvers) - authors == {user}:
            raise Refused(ONLY_APPROVER % {"record": self})
        DraftChanging.tell(self)
        self.authors.add(user)


def _objections(draft: Approvable) -> list[Obstacle]:
    try:
        with transaction.atomic():  # A listener may lock rows.
            DraftChanging.tell(draft)
    except Refused as refusal:
        return list(map(Obstacle, refusal.messages))
    return []


def may_change(draft_of: Callable[[Any], Any] = lambda draft: draft) -> Condition:
    """Keep a step that edits a draft, or a part of it, from being offered while a listener would refuse it."""
    return Finds(lambda record: _objections(draft_of(record)))


def next_version(versions: models.QuerySet[Any]) -> int:
    """Return the `version` that follows these, unless one of them is still a draft."""
    if draft := versions.filter(status=DRAFT).first():
        raise Refused(_("%(draft)s is still a draft. Finish or cancel it first.") % {"draft": draft})
    return (versions.aggregate(last=models.Max("version"))["last"] or 0) + 1


def only_approver(model: Any, user: User) -> Q:
    """Match the drafts that have authors, and that nobody but `user` could approve."""
    written, draft = model.authors.through.objects, model._meta.model_name
    is_author = Exists(written.filter(**{draft: OuterRef(OuterRef("pk"))}, user=OuterRef("pk")))
    left = step_named(model, "approve").people().filter(~is_author)
    has_authors = Exists(written.filter(**{draft: OuterRef("pk")}))
    return Q(has_authors, Exists(left.filter(pk=user.pk)), ~Exists(left.exclude(pk=user.pk)))


def last_approver(model: Any) -> Condition:
    """Bar whoever alone could still approve a draft. A step that writes in it, and has a queue, needs this."""
    return MustNot(lambda draft: ONLY_APPROVER % {"record": draft}, lambda user: only_approver(model, user))


def approval_steps(
    *, who: Roles, authors: Roles, signs: Any, queue: Queue, on_cancel: Any = None, **approving: Any
) -> list[Step]:
    """Return the steps `approve` and `cancel`.

    `approving` are further arguments of the first, and `on_cancel` is the service of the second.
    """
    approving = {"label": _("Approve"), "prompt": _("Approve it.")} | approving
    barred = [own_work("authors"), *approving.pop("barred", ())]
    return [
        Step(
            "approve",
            who=who,
            source=[DRAFT],
            target=APPROVED,
            barred=barred,
            signs=signs,
            queue=queue,
            **approving,
        ),
        Step(
            "cancel",
            _("Cancel the draft"),
            on_cancel,
            ReasonForm,
            who=authors,
            source=[DRAFT],
            target=CANCELLED,
        ),
    ]
