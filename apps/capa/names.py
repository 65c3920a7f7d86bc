"""The names by which people and other systems know this app's things."""

from django.utils.translation import gettext_lazy as _

from frame.pages.page import Section
from frame.records.models import EventKind, Scope
from frame.site.words import Term

QUALITY = Section("quality", _("Nonconformances"), 10)
REPORT_NONCONFORMANCES = Scope("nonconformances", _("Report nonconformances"))
NONCONFORMANCE_CHANGED = EventKind("nonconformance.changed", _("A nonconformance changed state"))

Term("nonconformance", "nonconformances")
Term("action", "actions", except_in=("immediate action", "action limit"))
