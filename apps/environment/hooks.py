from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter

from apps.environment import documents, services
from apps.environment.imports import IMPORTS
from apps.environment.models import STAFF, Isolate, MissedSample, SamplingPoint
from apps.environment.samples import ROOMS_AND_WATER, against_release
from apps.environment.schedule import ASSESSED, OPEN, TAKEN, is_due
from qms import sdk
from qms.sdk import Must, Phrase, Queue, ReasonForm, Step, StepForm

ACTIVE, RETIRED = SamplingPoint.Status
QA = (sdk.Role.QA,)
DETAILS = ["name", "area", "medium", "programme", "every_days", "products"]


class NewPointForm(StepForm):
    model, model_fields = SamplingPoint, ["code", *DETAILS]


class PointForm(ReasonForm):
    model, model_fields = SamplingPoint, DETAILS


class SampleForm(StepForm):
    model, model_fields = sdk.Sample, ["taken_at"]

    def prepare(self) -> None:
        self.fields["taken_at"].initial = timezone.localtime


class OrganismForm(StepForm):
    model, model_fields = Isolate, ["organism", "colonies", "is_objectionable"]


class AssessmentForm(StepForm):
    reason = sdk.text_area(
        _("Assessment"), help_text=_("Why it was missed, and what that means for what was made there.")
    )


def _of_point(samples: QuerySet[sdk.Sample], name: str, code: str) -> QuerySet[sdk.Sample]:
    points = SamplingPoint.objects.filter(code__iexact=code).values("pk")
    return samples.filter(record_table=SamplingPoint._meta.db_table, record_id__in=points)


sdk.register(
    sdk.Workflow(
        SamplingPoint,
        Step("add", _("Add a sampling point"), services.add_point, NewPointForm, who=QA),
        Step(
            "take-sample",
            _("Record a sample"),
            services.take_sample,
            SampleForm,
            who=STAFF,
            source=[ACTIVE],
            due_if=[Must("", is_due)],
            prompt=_("Take this period's sample."),
            queue=Queue("points_to_sample", _("Rooms and water to sample")),
            only_adds=True,
            scope=sdk.SEND_RESULTS,
        ),
        Step(
            "edit",
            _("Edit"),
            services.change_point,
            PointForm,
            help=_("A new interval starts its schedule today."),
            who=QA,
            signs=Phrase("point.changed", _("Sampling point changed")),
        ),
        Step(
            "retire",
            _("Take out of use"),
            services.retire_point,
            ReasonForm,
            who=QA,
            source=[ACTIVE],
            target=RETIRED,
            signs=Phrase("point.retired", _("Sampling point taken out of use")),
        ),
        Step(
            "restore",
            _("Put back into use"),
            services.restore_point,
            ReasonForm,
            who=QA,
            source=[RETIRED],
            target=ACTIVE,
        ),
        open=[],
    ),
    sdk.Workflow(
        MissedSample,
        Step(
            "assess",
            _("Assess"),
            form=AssessmentForm,
            help=_("If it was taken, record the sample instead. That closes this."),
            who=QA,
            source=[OPEN],
            target=ASSESSED,
            signs=Phrase("miss.assessed", _("Missed sample assessed")),
            prompt=_("Assess the missed sample."),
            queue=Queue("missed_samples", _("Missed samples to assess")),
        ),
        open=[OPEN],
        automatic=[(OPEN, TAKEN), (TAKEN, OPEN)],
    ),
    sdk.Steps(
        sdk.Sample,
        Step(
            "add-organism",
            _("Add an organism"),
            services.add_organism,
            OrganismForm,
            who=(sdk.Role.ANALYST, sdk.Role.QA, sdk.Role.LAB_SYSTEM),
            source=[sdk.Sample.Status.TAKEN],
            only_if=[
                Must(
                    _("It is not a sample of a room or of water."),
                    Q(record_table=SamplingPoint._meta.db_table),
                )
            ],
            only_adds=True,
            repeats=True,
            scope=sdk.SEND_RESULTS,
        ),
    ),
    sdk.Workflow(
        Isolate,
        Step(
            "withdraw",
            _("Withdraw"),
            form=ReasonForm,
            help=_("For a wrong entry. A nonconformance that it opened stays open."),
            who=QA,
            source=["found"],
            target="withdrawn",
            barred=[sdk.own_work("identified_by")],
            signs=Phrase("isolate.withdrawn", _("Organism withdrawn")),
        ),
        open=[],
    ),
    ROOMS_AND_WATER,
    sdk.ListFilter(sdk.Sample, "point", CharFilter(label=_("Sampling point"), method=_of_point)),
    *IMPORTS,
    *documents.SECTIONS,
    sdk.ReleaseCondition(
        _("No unassessed failure of rooms or water"), against_release, order=75, is_adverse=False
    ),
    sdk.Number(
        "missed_samples",
        _("Samples of rooms and water missed"),
        _("Scheduled samples whose last day lies in the period, and that were never taken."),
        sdk.select(MissedSample, was_missed=True),
        "last_day",
        by={"area": "area"},
        on_dashboard=True,
    ),
)
