from django.utils.translation import gettext_lazy as _

from frame.model_versions.forms import ApprovalForm, FitForm
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.panels import versions_panel
from frame.model_versions.services import versions
from frame.model_versions.services.fitting import request_fit, stop_fit
from frame.model_versions.subjects import SubjectType, subject_types
from frame.pages.panels import panel
from frame.records.forms import ReasonForm
from frame.records.workflow import Step, register

FIT = Step(
    "fit",
    _("Fit a model"),
    request_fit,
    FitForm,
    help=_("The fit runs in the background and makes a candidate. Nothing changes until QA approves it."),
    primary=lambda subject: not ModelVersion.of(subject).exists(),
    template="plugins/fit.html",
    only_adds=True,
)


def register_subject(subject_type: SubjectType) -> None:
    """Give a kind of record its "Fit a model" step and its panel of versions. Call it in a `steps` module."""
    subject_types[subject_type.model] = subject_type
    register(subject_type.model, FIT)
    panel(subject_type.model, order=20)(versions_panel)


register(
    ModelVersion,
    Step(
        "approve",
        _("Approve"),
        versions.approve_version,
        ApprovalForm,
        help=_("This version starts to act on records, and the one in use is retired."),
        signs=versions.APPROVED,
        when=lambda version, user: version.can_be_approved and version.requested_by_id != user.pk,
        primary=True,
    ),
    Step(
        "retire",
        _("Take out of use"),
        versions.retire_version,
        ReasonForm,
        help=_("No model acts in its place until another is approved. What it has produced stays."),
        signs=versions.RETIRED,
        when=lambda version, user: version.status == ModelVersion.Status.APPROVED,
    ),
    Step(
        "discard",
        _("Discard"),
        versions.discard_version,
        ReasonForm,
        help=_("It can then never be approved. Its report stays."),
        when=lambda version, user: version.status == ModelVersion.Status.CANDIDATE,
    ),
)
register(FitRun, Step("stop", _("Stop this fit"), stop_fit, when=lambda run, user: run.is_open))
