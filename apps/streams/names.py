"""The names by which people and other systems know this app's things."""

from django.utils.translation import gettext_lazy as _

from apps.capa.models.nonconformance import CaseOrigin
from frame.pages.page import Section
from frame.records.models import EventKind, Scope

PROCESS = Section("process", _("Process"), 40)
SEND_OBSERVATIONS = Scope("observations", _("Send observations"))
ALARM_RAISED = EventKind("alarm.raised", _("An alarm was raised"))
FROM_AN_ALARM = CaseOrigin("alarm", _("Process alarm"))
