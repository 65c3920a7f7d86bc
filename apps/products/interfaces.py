"""What this app offers to other systems: events for webhooks, and scopes for tokens."""

from django.utils.translation import gettext_lazy as _

from apps.records.models import EventKind

BATCH_DISPOSED = EventKind("batch.disposed", _("A batch was released or rejected"))
