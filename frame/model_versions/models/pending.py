"""Work that waits for a worker. The row is the truth; the queue only hurries it."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, ClassVar, Self, TypeVar

from django.db import models, transaction
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from frame.model_versions.failures import explain
from frame.records.background import enqueue
from frame.records.outages import OUTAGES

Result = TypeVar("Result")
PATIENCE = timedelta(seconds=30)
"""How long a message may be under way before the sweep sends another."""
SWEEP_SIZE = 500


def _soon() -> datetime:
    return timezone.now() + PATIENCE


class PendingWork(models.Model):
    """Create the row and `enqueue(task, row.pk)`; the task calls `perform`, and a periodic one `sweep`.

    An error fails the work at once, since it would only recur. A worker that vanishes loses its lease,
    and the work is tried again, `max_attempts` times in all.
    """

    class Status(models.TextChoices):
        PENDING = "pending", _("Waiting")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")

    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.PENDING)
    error = models.TextField(_("why it failed"), blank=True)
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0, editable=False)
    due_at = models.DateTimeField(null=True, default=_soon, editable=False)
    """When the sweep next looks at it: the end of the lease while it runs, and empty once it has ended."""

    lease: ClassVar[timedelta] = timedelta(minutes=2)
    max_attempts: ClassVar[int] = 3
    BOOKKEEPING: ClassVar[tuple[str, ...]] = ("attempts", "due_at")
    """For the `unaudited` of a subclass that is a `Record`."""

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="%(class)s_due")]

    @property
    def is_open(self) -> bool:
        return self.status in (self.Status.PENDING, self.Status.RUNNING)

    @classmethod
    def unfinished(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(due_at__isnull=False)

    @classmethod
    def perform(
        cls, pk: int, compute: Callable[[Self], Result], commit: Callable[[Self, Result], object]
    ) -> None:
        """Do the work unless it is done or taken. Only the lease's holder commits.

        `compute(row)` runs outside a transaction. `commit(row, result)` runs inside the one that ends the work,
        and what it sets on the row is saved.
        """
        work = cls._claim(pk)
        if work is None:
            return
        try:
            result = compute(work)
            with work.writing():
                if work._held().select_for_update(no_key=True).exists():
                    work.status, work.due_at = cls.Status.DONE, None
                    commit(work, result)
                    work.save()
        except OUTAGES:
            raise  # A deadlock or a lost connection may pass, so the lease is left to run out.
        except Exception as error:
            work.fail(explain(error))

    @classmethod
    def sweep(cls, task: Any) -> None:
        """Enqueue `task(pk)` for work whose message was lost or whose worker vanished."""
        with transaction.atomic():
            due = cls._default_manager.filter(due_at__lte=Now()).select_for_update(
                skip_locked=True, no_key=True
            )
            ids = list(due.order_by("due_at").values_list("pk", flat=True)[:SWEEP_SIZE])
            cls._default_manager.filter(pk__in=ids, status=cls.Status.PENDING).update(due_at=_soon())
            for pk in ids:
                enqueue(task, pk)

    def writing(self) -> Any:
        """Return the transaction for a change of status. A `Record` returns `acting(...)`, to name the actor."""
        return transaction.atomic()

    def renew(self, lease: timedelta | None = None, **values: Any) -> bool:
        """Extend the lease and store `values`. False means that the work is no longer this worker's."""
        return bool(self._held().update(due_at=Now() + (lease or self.lease), **values))

    def fail(self, message: str) -> None:
        with self.writing():
            if self._held().update(status=self.Status.FAILED, error=message, due_at=None):
                self.refresh_from_db()
                self.on_failed()

    def on_failed(self) -> None:
        """Runs in the transaction that records the failure."""

    def _held(self) -> models.QuerySet[Self]:
        # Each claim counts one attempt more, so the count tells a lease from the one that replaced it.
        return type(self)._default_manager.filter(
            pk=self.pk, status=self.Status.RUNNING, attempts=self.attempts
        )

    @classmethod
    def _claim(cls, pk: int) -> Self | None:
        is_free = Q(status=cls.Status.PENDING) | Q(status=cls.Status.RUNNING, due_at__lte=Now())
        row = cls._default_manager.filter(pk=pk)
        with cls().writing():
            work = row.filter(is_free).select_for_update(no_key=True).first()
            if work is None:
                return None
            if work.status == cls.Status.RUNNING and work.attempts >= cls.max_attempts:
                message = gettext("The worker stopped %(count)d times before it had finished.")
                work.fail(message % {"count": work.attempts})
                return None
            row.update(status=cls.Status.RUNNING, attempts=F("attempts") + 1, due_at=Now() + cls.lease)
            return row.get()
