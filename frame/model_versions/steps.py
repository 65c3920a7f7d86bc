"""The step that every subject of a model gets."""

from django.utils.translation import gettext_lazy as _

from frame.model_versions.forms import FitForm
from frame.model_versions.models import ModelVersion
from frame.model_versions.panels import versions_panel
from frame.model_versions.services.fitting import request_fit
from frame.model_versions.subjects import SubjectType
from frame.pages.panels import panel
from frame.records.roles import Role
from frame.registry import register
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps

MODELLERS = (Role.ANALYST, Role.QA)
FIT = Step(
    "fit",
    _("Fit a model"),
    request_fit,
    FitForm,
    help=_("The fit runs in the background and makes a candidate. Nothing changes until QA approves it."),
    who=MODELLERS,
    primary=lambda subject: not ModelVersion.of(subject).exists(),
    template="plugins/fit.html",
    only_adds=True,
)


def register_subject(subject_type: SubjectType) -> None:
    """Give a kind of record its "Fit a model" step and its panel of versions. Call it in a `hooks` module."""
    register(subject_type, Steps(subject_type.model, FIT))
    panel(subject_type.model, order=20)(versions_panel)
