from django.utils.translation import gettext_lazy as _

from frame.metrics.forms import NewTargetForm, TargetForm
from frame.metrics.models import Target
from frame.metrics.scope import Dimension
from frame.records.roles import Role
from frame.registry import register
from frame.site.models import Area
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps

register(
    Dimension("area", _("Area"), Area.objects.all),
    Steps(
        Target,
        Step("add", _("Set a target"), form=NewTargetForm, who=(Role.QA,)),
        Step("edit", _("Change the target"), form=TargetForm, who=(Role.QA,), primary=True),
    ),
)
