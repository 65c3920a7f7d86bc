from datetime import timedelta

from django.utils.translation import gettext_lazy as _

from frame.health.checks import WaitingWork
from frame.phrases import Phrase
from frame.rechecks.models import Finding, RecheckRun
from frame.records.forms import ReasonForm, StepForm
from frame.records.roles import Role
from frame.registry import register
from frame.workflow.conditions import own_work
from frame.workflow.queues import Queue
from frame.workflow.steps import Step
from frame.workflow.workflows import Workflow

QA, Status = (Role.QA,), Finding.Status


class ConclusionForm(StepForm):
    model, model_fields = Finding, ["conclusion"]

    def prepare(self) -> None:
        self.fields["conclusion"].required = True


register(
    WaitingWork(
        "rechecks",
        _("Signed records to check after an upgrade"),
        RecheckRun.unfinished,
        "since",
        timedelta(hours=1),
    ),
    Workflow(
        Finding,
        Step(
            "review",
            _("Sign as reviewed"),
            form=ConclusionForm,
            help=_(
                "The record stays as it is. If it must be reopened, held or withdrawn, do that on its own page."
            ),
            who=QA,
            source=[Status.OPEN],
            barred=[own_work("last_signer")],
            signs=Phrase("finding.reviewed", _("Finding reviewed")),
            target=Status.REVIEWED,
            prompt=_("Review the record, and sign what follows from it. Its last signer cannot."),
            queue=Queue("findings_to_review", _("Upgrade findings to review"), is_urgent=True),
        ),
        Step(
            "reopen",
            _("Reopen"),
            form=ReasonForm,
            who=QA,
            source=[Status.REVIEWED],
            target=Status.OPEN,
            signs=Phrase("finding.reopened", _("Finding reopened")),
        ),
        open=[Status.OPEN],
    ),
)
