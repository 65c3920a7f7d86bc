from typing import Any, Self

import pgtrigger
from django.apps import apps
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from frame.records.models import Attached, Record, User
from frame.records.roles import EVERYONE
from frame.records.subqueries import has_any


class Assignable(Record):
    """A record with an owner and a due date. `Assignments` gives it the steps and queues that go with them."""

    owner = models.ForeignKey(
        User, models.PROTECT, verbose_name=_("owner"), null=True, blank=True, related_name="+"
    )
    due_on = models.DateField(_("due"), null=True, blank=True)

    class Meta:
        abstract = True

    @property
    def summary(self) -> str:
        """What is to be done, for a notice or a reminder. It should take no query."""
        raise NotImplementedError

    @classmethod
    def awaiting_work(cls) -> Q:
        """Match the records whose owner has something to do, so that their due date counts."""
        raise NotImplementedError

    @classmethod
    def lacking_an_owner(cls) -> Q:
        """Match those that need to be given one. Narrow it if another step gives a new record its owner."""
        return Q(owner=None)

    @classmethod
    def overdue(cls) -> Q:
        return cls.awaiting_work() & Q(due_on__lt=timezone.localdate())


def assignable_models() -> list[type[Assignable]]:
    return [model for model in apps.get_models() if issubclass(model, Assignable)]


class Extension(Attached, Record):
    """A request to put off the due date of its `record`."""

    class Status(models.TextChoices):
        REQUESTED = "requested", _("Awaits QA")
        APPROVED = "approved", _("Approved")
        DECLINED = "declined", _("Declined")
        LAPSED = "lapsed", _("No longer needed")

    subject = models.CharField(_("for"), max_length=220)
    old_due_on = models.DateField(_("was due"), null=True, blank=True)
    new_due_on = models.DateField(_("new due date"))
    reason = models.TextField(
        _("reason"), max_length=10_000, help_text=_("Why more time is needed, and what the delay risks.")
    )
    requested_by = models.ForeignKey(User, models.PROTECT, verbose_name=_("asked for by"), related_name="+")
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.REQUESTED)

    readers = EVERYONE
    pages_under = "capa"
    tones = {"requested": "warn", "approved": "good", "declined": "bad", "lapsed": "plain"}

    class Meta(Attached.Meta):
        db_table = "capa_extension"  # Audit entries and signatures hold this name for good.
        verbose_name = _("extension")
        verbose_name_plural = _("extensions")
        constraints = [
            models.UniqueConstraint(
                fields=["record_table", "record_id"],
                condition=Q(status="requested"),
                name="one_waiting_extension",
            )
        ]
        triggers = [
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=~pgtrigger.Q(old__status__in=["requested"]),
            )
        ]

    def __str__(self) -> str:
        details = {"subject": self.subject, "day": self.new_due_on}
        return gettext("Extension of %(subject)s to %(day)s") % details

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        seen = (
            Q(record_table=model._meta.db_table)
            & has_any(model.visible_to(user).filter(pk=models.OuterRef("record_id")))
            for model in assignable_models()
            if user.has_role(*model.readers) or user.is_system
        )
        return cls.objects.filter(Q(Q(requested_by=user.pk), *seen, _connector=Q.OR))

    @classmethod
    def waiting(cls, model: type[Assignable]) -> models.QuerySet[Self]:
        return cls.objects.filter(record_table=model._meta.db_table, status=cls.Status.REQUESTED)

    @property
    def is_locked(self) -> bool:
        return self.status != self.Status.REQUESTED

    def rests_on(self) -> list[Any]:
        return [each.record for each in Extension.objects.filter(pk=self.pk)]

    def lock(self) -> None:
        self.record.lock()
        super().lock()
