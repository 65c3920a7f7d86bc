from datetime import timedelta

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from frame.model_versions.models.fitted import FitRequest
from frame.model_versions.models.pending import PendingWork
from frame.model_versions.models.versions import ModelVersion
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.models import Listed
from frame.records.roles import QUALITY_STAFF

FAILED = Phrase("fit.failed", _("%(fit)s failed: %(error)s"))


class FitRun(FitRequest, PendingWork, Listed):
    """A fit that was asked for. An automatic one learns its plugin and parameters when it starts."""

    requested_at = models.DateTimeField(_("asked for"), db_default=Now())
    progress = models.FloatField(_("progress"), default=0)
    version = models.ForeignKey(
        ModelVersion, models.PROTECT, verbose_name=_("result"), null=True, blank=True, related_name="runs"
    )

    lease = timedelta(minutes=1)
    readers = QUALITY_STAFF
    tones = {"done": "good", "failed": "bad", "pending": "plain", "running": "warn"}

    class Meta:
        verbose_name = _("fit")
        verbose_name_plural = _("fits")
        indexes = [*FitRequest.Meta.indexes, *PendingWork.Meta.indexes]
        constraints = [
            models.UniqueConstraint(
                fields=["record_table", "record_id"],
                condition=models.Q(is_automatic=True, status="pending"),
                name="one_waiting_refit_per_subject",
            )
        ]

    def __str__(self) -> str:
        return gettext("Fit for %(subject)s") % {"subject": self.subject_title}

    def on_failed(self) -> None:
        if not self.is_automatic and not self.requested_by.is_system:
            notify([self.requested_by], [(self, FAILED % {"fit": self, "error": self.error})])
