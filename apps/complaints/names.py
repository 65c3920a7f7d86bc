"""The names by which people and other systems know this app's things."""

from django.utils.translation import gettext_lazy as _

from qms import sdk

QA = (sdk.Role.QA,)
MARKET = sdk.Section("market", _("Market"), 40)
LOG_COMPLAINTS = sdk.Scope("complaints", _("Log complaints"))
COMPLAINT_CHANGED = sdk.EventKind("complaint.changed", _("A complaint changed state"))
FROM_A_COMPLAINT = sdk.CaseOrigin("complaint", _("Complaint"))
SEND_SHIPMENTS = sdk.Scope("shipments", _("Send shipments"))
RECALL_CHANGED = sdk.EventKind("recall.changed", _("A recall changed state"))
