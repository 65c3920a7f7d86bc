"""What this app offers to other systems: events for webhooks, and scopes for tokens."""

from django.utils.translation import gettext_lazy as _

from frame.records.models import EventKind
from frame.site.words import Term

BATCH_DISPOSED = EventKind("batch.disposed", _("A batch was released or rejected"))

Term("batch", "batches")
Term("specification", "specifications")
Term("characteristic", "characteristics")
