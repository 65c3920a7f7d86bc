from typing import Any

from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from apps.complaints.models import Complaint
from qms import sdk

ALIKE: dict[str, Any] = {"by": {"product": "product"}, "topic": _("Complaints")}
COUNTED = sdk.select(Complaint, counted=True)
HANDLED_HERE = Q(source_system="", due_on__isnull=False)

METRICS = [
    sdk.ListFilter(
        Complaint,
        "has_deadline",
        sdk.ConditionFilter(_("Logged here, with a due date"), lambda user: HANDLED_HERE),
    ),
    sdk.ListFilter(
        Complaint,
        "on_time",
        sdk.ConditionFilter(_("Closed on time"), lambda user: Q(closed_on__lte=F("due_on"))),
    ),
    sdk.Number(
        "complaints",
        _("Complaints received"),
        _("Those received in the period, without those that were cancelled or logged in error."),
        COUNTED,
        "received_on",
        on_dashboard=True,
        **ALIKE,
    ),
    sdk.Rate(
        "complaints_on_time",
        _("Complaints closed on time"),
        _(
            "Of the complaints closed in the period, those closed by their due date, as extended. Imported ones, "
            "and those logged in error, are left out."
        ),
        COUNTED.where(has_deadline=True),
        "closed_on",
        part={"on_time": True},
        higher_is_better=True,
        **ALIKE,
    ),
    sdk.Number(
        "overdue_complaints",
        _("Overdue complaints"),
        _("Open complaints that are past their due date."),
        sdk.select(Complaint, overdue=True),
        **ALIKE,
    ),
]
