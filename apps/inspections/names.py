"""What this app offers to other systems: events for webhooks, and scopes for tokens."""

from django.utils.translation import gettext_lazy as _

from frame.records.models import EventKind
from frame.site.words import Term

RESULT_FAILED = EventKind("result.failed", _("A result failed"))

Term("inspection card", "inspection cards")
Term("card", "cards")
