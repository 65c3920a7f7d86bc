"""The names by which people and other systems know this app's things."""

from django.utils.translation import gettext_lazy as _

from frame.records.models import EventKind, Scope
from frame.site.words import Term

SEND_RESULTS = Scope("results", _("Send results"))
RESULT_FAILED = EventKind("result.failed", _("A result failed"))

Term("inspection card", "inspection cards")
Term("card", "cards")
