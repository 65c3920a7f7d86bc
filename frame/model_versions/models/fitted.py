"""What a fit and the version that it makes have in common."""

from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from frame.records.models import Attached, User
from frame.records.models.base import models_by_table


class FitRequest(Attached):
    subject_name = models.TextField(_("for"))
    plugin = models.CharField(_("plugin"), max_length=200)
    parameters = models.JSONField(_("parameters"), default=dict, blank=True)
    options = models.JSONField(_("options"), default=dict, blank=True)
    """For the subject's `training` function, such as a narrower feature list."""
    seed = models.PositiveIntegerField(_("seed"), default=0)
    requested_by = models.ForeignKey(User, models.PROTECT, verbose_name=_("asked for by"), related_name="+")
    is_automatic = models.BooleanField(_("automatic refit"), default=False)

    class Meta(Attached.Meta):
        abstract = True

    @property
    def subject(self) -> Any:
        return self.record

    @property
    def subject_key(self) -> str:
        return f"{self.record_table}:{self.record_id}"

    @property
    def subject_title(self) -> str:
        """A name that people typed is shown as it was. A model's `fixed_name` is ours, and takes the site's words."""
        return str(getattr(models_by_table().get(self.record_table), "fixed_name", self.subject_name))
