"""The first step with results, for the guide on a new site's home page."""

from django.utils.translation import gettext_lazy as _

from apps.inspections.models import InspectionCard
from apps.products.home import latest_batch
from frame.inbox.guide import FirstStep
from frame.records.roles import Role

HOME = [
    FirstStep(
        40,
        _("Fill in the first inspection card"),
        _("Register a batch, then enter its results on its page."),
        (Role.ANALYST,),
        lambda: InspectionCard.objects.filter(sample=None).exclude(status="history").exists(),
        latest_batch,
    ),
]
