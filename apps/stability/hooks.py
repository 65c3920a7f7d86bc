from django.utils.translation import gettext_lazy as _

from apps.stability import documents
from apps.stability.imports import IMPORTS
from apps.stability.models import Pull
from apps.stability.samples import STABILITY
from apps.stability.workflows import WORKFLOWS
from qms import sdk

sdk.register(
    *WORKFLOWS,
    STABILITY,
    *IMPORTS,
    documents.REPORT,
    *documents.SECTIONS,
    sdk.Number(
        "missed_pulls",
        _("Stability pulls missed"),
        _(
            "Of the pulls that were due in the period, those recorded as missed. One that is only overdue is not."
        ),
        sdk.select(Pull, status=Pull.Status.MISSED),
        "due_on",
        by={"product": "product"},
        on_dashboard=True,
    ),
)
