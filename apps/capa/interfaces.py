"""What this app offers to other systems: events for webhooks, and scopes for tokens."""

from django.utils.translation import gettext_lazy as _

from apps.records.models import EventKind

NONCONFORMANCE_CHANGED = EventKind("nonconformance.changed", _("A nonconformance changed state"))
