"""What this app offers to other systems: events for webhooks, and scopes for tokens."""

from django.utils.translation import gettext_lazy as _

from frame.records.models import EventKind
from frame.site.words import Term

NONCONFORMANCE_CHANGED = EventKind("nonconformance.changed", _("A nonconformance changed state"))

Term("nonconformance", "nonconformances")
Term("action", "actions", except_in=("immediate action", "action limit"))
