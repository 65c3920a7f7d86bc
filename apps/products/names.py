"""The names by which people and other systems know this app's things."""

from django.utils.translation import gettext_lazy as _

from frame.pages.page import Section
from frame.records.models import EventKind, Scope
from frame.site.words import Term

LABORATORY = Section("laboratory", _("Batches and lab"), 20)
CREATE_BATCHES = Scope("batches", _("Create batches"))
BATCH_DISPOSED = EventKind("batch.disposed", _("A batch was released or rejected"))

Term("batch", "batches")
Term("specification", "specifications")
Term("characteristic", "characteristics")
