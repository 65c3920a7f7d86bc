"""What this app offers to other systems: events for webhooks, and scopes for tokens."""

from django.utils.translation import gettext_lazy as _

from frame.records.models import EventKind

ALARM_RAISED = EventKind("alarm.raised", _("An alarm was raised"))
