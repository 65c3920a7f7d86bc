"""What can be done to a sample."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.inspections.models import InspectionCard, LabInvestigation, Sample
from apps.inspections.samples import services
from frame.phrases import Phrase
from frame.records.forms import ReasonForm
from frame.records.roles import Role
from frame.workflow.conditions import MustNot
from frame.workflow.queues import Group, Watch
from frame.workflow.revisions import Shows
from frame.workflow.steps import Step
from frame.workflow.workflows import Workflow

TAKEN, CANCELLED = Sample.Status
HAS_FAILED = Q(
    Exists(LabInvestigation.objects.filter(card__sample=OuterRef("pk")).exclude(status="invalidated"))
)
NO_FAILURE = MustNot(_("A failure of this sample stands. Only its investigation can end that."), HAS_FAILED)


class TimeForm(ReasonForm):
    model, model_fields = Sample, ["taken_at"]


def _its_card(pk: int) -> Iterator[Any]:
    yield InspectionCard.objects.filter(sample=pk)


SAMPLES = [
    Workflow(
        Sample,
        Step(
            "correct",
            _("Correct the time"),
            services.correct_time,
            TimeForm,
            who=(Role.ANALYST, Role.QA),
            source=[TAKEN],
            only_if=[NO_FAILURE],
        ),
        Step(
            "cancel",
            _("Cancel as registered in error"),
            services.cancel_sample,
            ReasonForm,
            help=_(
                "Its results stay visible and no longer count. They can be sent again, for the right sample."
            ),
            who=(Role.QA,),
            source=[TAKEN],
            target=CANCELLED,
            only_if=[NO_FAILURE],
            signs=Phrase("sample.cancelled", _("Sample cancelled as registered in error")),
        ),
        open=[],
    ),
    Watch(
        "samples_to_test",
        _("Samples to test"),
        where=Q(
            ~Exists(InspectionCard.objects.filter(sample=OuterRef("pk"))), status=TAKEN, source_system=""
        ),
        model=Sample,
        who=(Role.ANALYST,),
        shown_under=Group.DO,
    ),
    Shows(Sample, _its_card),
]
