from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from frame.health.checks import WaitingWork
from frame.model_versions.forms import ApprovalForm
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.services import versions
from frame.model_versions.services.fitting import stop_fit
from frame.model_versions.steps import MODELLERS
from frame.model_versions.withdrawal import WITHDRAWAL
from frame.phrases import Phrase
from frame.records.forms import ReasonForm
from frame.records.roles import QUALITY_STAFF, Role
from frame.registry import register
from frame.workflow.conditions import Check, Finds, Must, MustNot, own_work
from frame.workflow.queues import Queue, Watch
from frame.workflow.steps import Step
from frame.workflow.versions import Versioned
from frame.workflow.workflows import Steps, Workflow

Status, QA = ModelVersion.Status, (Role.QA,)
IS_STUDY = Q(kind=ModelVersion.Kind.SELECTOR)
SIBLINGS = ModelVersion.objects.filter(record_table=OuterRef("record_table"), record_id=OuterRef("record_id"))

register(
    Versioned(
        model=ModelVersion,
        step_name="approve",
        values=lambda day, reason: {"reason": reason},
        coming=Q(status=Status.CANDIDATE) & ~IS_STUDY,
        is_first=Q(~Exists(SIBLINGS.exclude(approved_at=None))),
        in_use=lambda: Q(status=Status.APPROVED),
    ),
    Workflow(
        ModelVersion,
        Step(
            "approve",
            _("Approve"),
            versions.approve_version,
            ApprovalForm,
            help=_("This version starts to act on records, and the one in use is retired."),
            who=QA,
            source=[Status.CANDIDATE],
            target=Status.APPROVED,
            only_if=[
                MustNot(
                    _("A selection is a study, and is not put into use. Fit a classifier on its inputs."),
                    IS_STUDY,
                )
            ],
            barred=[own_work("requested_by")],
            needs=[Finds(versions.against_approval)],
            signs=Phrase("model.approved", _("Model approved for use")),
            prompt=_("Read its figures, then approve or discard it."),
            queue=Queue("models_to_approve", _("Models to approve"), order=70),
        ),
        Step(
            "retire",
            _("Take out of use"),
            versions.retire_version,
            ReasonForm,
            help=_("No model acts in its place until another is approved. What it has produced stays."),
            who=QA,
            source=[Status.APPROVED],
            target=Status.RETIRED,
            signs=Phrase("model.retired", _("Model taken out of use")),
        ),
        Step(
            "discard",
            _("Discard"),
            versions.discard_version,
            ReasonForm,
            help=_("It can then never be approved. Its report stays."),
            who=MODELLERS,
            source=[Status.CANDIDATE],
            target=Status.DISCARDED,
            due_if=[
                MustNot(_("It is a study."), IS_STUDY),
                Check(
                    _("It can be approved."), lambda version, user: any(versions.against_approval(version))
                ),
            ],
            queue=Queue(
                "models_to_discard",
                _("My models that cannot be approved"),
                lambda user: Q(requested_by=user),
                order=70,
            ),
        ),
        open=[Status.CANDIDATE],
        # A study waits for nobody, and the next refit takes the place of an automatic candidate.
        counts=~IS_STUDY & Q(is_automatic=False),
    ),
    Watch(
        "candidate_models",
        _("Candidate models"),
        Q(status=Status.CANDIDATE) & ~IS_STUDY,
        order=70,
        model=ModelVersion,
        who=QUALITY_STAFF,
    ),
    Steps(
        FitRun,
        Step(
            "stop",
            _("Stop this fit"),
            stop_fit,
            who=MODELLERS,
            only_if=[Must(_("This fit has already ended."), Q(due_at__isnull=False))],
        ),
    ),
)
# Long enough to wait for one fit and then to run.
_PATIENCE = timedelta(seconds=2 * settings.FIT_SECONDS)
register(WaitingWork("fits", _("Models to fit"), FitRun.unfinished, "requested_at", _PATIENCE))
register(WITHDRAWAL)
