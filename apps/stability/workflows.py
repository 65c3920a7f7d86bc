"""What can be done to protocols, studies, pulls, warnings and reports."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now, TruncDate
from django.utils.translation import gettext_lazy as _

from apps.stability import documents, forms, services
from apps.stability.evaluation import evaluate, series_of
from apps.stability.models import STAFF, Condition, Drafted, Protocol, Pull, Report, Study, TrendWarning
from qms import sdk
from qms.sdk import Must, MustNot, NoneOf, Phrase, Queue, ReasonForm, Step

DRAFT, APPROVED, _CANCELLED, WITHDRAWN = Drafted
STARTED, STOPPED, CANCELLED = Study.Status
PLANNED, PULLED, MISSED, DROPPED, EARLIER = Pull.Status
QA = (sdk.Role.QA,)
TODAY = TruncDate(Now())
IS_DUE, IS_OVERDUE = Q(opens_on__lte=TODAY), Q(status=PLANNED, closes_on__lt=TODAY)
HAS_CONDITIONS = Q(Exists(Condition.objects.filter(protocol=OuterRef("pk"))))


def _unapproved_limits(protocol: Protocol) -> Iterator[sdk.Obstacle]:
    for programme in dict.fromkeys(
        [protocol.programme, *(line.programme for line in protocol.conditions.all())]
    ):
        if programme and not programme.specifications.filter(status="approved").exists():
            draft = programme.specifications.filter(status="draft").first()
            yield sdk.Obstacle(_("Set the shelf-life limits, and have them approved."), draft or programme)


def _unsettled(report: Report) -> Iterator[sdk.Obstacle]:
    studies = documents.studies_in(report)
    cards = documents.cards_of(studies).select_related("sample")
    matters = (
        (_("Complete and review its results."), cards.filter(status__in=["open", "changed"])),
        (_("Assess its results."), cards.filter(needs_assessment=True)),
        (
            _("End the investigation."),
            documents.failures_of(studies).filter(status__in=sdk.LabInvestigation.OPEN),
        ),
        (
            _("Assess the warning."),
            documents.warnings_of(studies).filter(status="open").select_related(*TrendWarning.named_with),
        ),
        (
            _("Pull it, or sign that it was missed."),
            Pull.objects.filter(IS_OVERDUE, study__in=studies).select_related(*Pull.named_with),
        ),
    )
    for text, records in matters:
        yield from (sdk.Obstacle(text, record) for record in records.order_by("pk")[:20])


def _unsupported(report: Report) -> Iterator[sdk.Obstacle]:
    if report.proposed_months:
        estimates = evaluate(series_of(report.protocol))
        shortest = min(estimates, key=lambda each: each.supports, default=None)
        untested = documents.studies_in(report).exclude(
            pack__in={each.latest.study.pack for each in estimates}
        )
        if shortest is None or untested.exists():
            yield sdk.Obstacle(_("A shelf life needs long-term results in every pack. Propose none yet."))
        elif shortest.supports < report.proposed_months:
            text = _("%(test)s supports only %(months)d months. Propose no more.")
            yield sdk.Obstacle(text % {"test": shortest.title, "months": shortest.supports})


def _behind_a_report(pk: int) -> Iterator[Any]:
    studies = Study.objects.filter(protocol__reports=pk)
    yield from (
        studies,
        documents.cards_of(studies),
        documents.failures_of(studies),
        documents.warnings_of(studies),
    )
    yield sdk.Sample.objects.filter(pull__study__in=studies)


def _results_of(sample: Any, test: Any) -> Any:
    return sdk.Result.objects.filter(card__sample=sample, characteristic=test)


def _is_anothers(warning: TrendWarning, user: sdk.User) -> bool:
    return user not in sdk.authors_of(_results_of(warning.pull.sample, warning.characteristic))


NOT_ITS_ANALYST = sdk.Sifted(
    sdk.Check(_("You cannot assess your own result. A second person must sign."), _is_anothers),
    lambda user: sdk.none_by(user, _results_of(OuterRef("pull__sample"), OuterRef("characteristic"))),
)

WORKFLOWS = [
    sdk.Workflow(
        Protocol,
        Step("add", _("Draft a protocol"), services.draft_protocol, forms.NewProtocolForm, who=STAFF),
        Step(
            "add-condition",
            _("Add a condition"),
            services.add_condition,
            forms.ConditionForm,
            who=STAFF,
            source=[DRAFT],
            barred=[sdk.last_approver(Protocol)],
            due_if=[MustNot("", HAS_CONDITIONS)],
            prompt=_("Add its storage conditions and time points."),
            queue=Queue("protocols_to_complete", _("Stability protocols to complete")),
            repeats=True,
            only_adds=True,
        ),
        Step("edit", _("Edit"), services.edit_draft, forms.ProtocolForm, who=STAFF, source=[DRAFT]),
        *sdk.approval_steps(
            who=QA,
            authors=STAFF,
            needs=[Must(_("It has no condition yet."), HAS_CONDITIONS), sdk.Finds(_unapproved_limits)],
            signs=Phrase("stability_protocol.approved", _("Stability protocol approved")),
            queue=Queue("protocols_to_approve", _("Stability protocols to approve")),
        ),
        Step(
            "start-study",
            _("Start a study"),
            services.start_study,
            forms.StudyForm,
            who=STAFF,
            source=[APPROVED],
            primary=True,
            only_adds=True,
        ),
        Step(
            "draft-report",
            _("Draft a report"),
            services.draft_report,
            forms.ReportForm,
            who=STAFF,
            source=[APPROVED, WITHDRAWN],
            only_adds=True,
        ),
        Step(
            "withdraw",
            _("Withdraw"),
            form=ReasonForm,
            help=_("No further study can start under it. Its studies go on."),
            who=QA,
            source=[APPROVED],
            target=WITHDRAWN,
            signs=Phrase("stability_protocol.withdrawn", _("Stability protocol withdrawn")),
        ),
        open=[DRAFT],
    ),
    sdk.Steps(
        Condition,
        Step(
            "remove",
            _("Remove"),
            services.remove_condition,
            who=STAFF,
            only_if=[Must(_("Its protocol is locked."), Q(protocol__status=DRAFT))],
        ),
    ),
    sdk.Workflow(
        Study,
        Step(
            "correct",
            _("Correct the start"),
            services.correct_start,
            forms.StartForm,
            help=_("Every pull's date moves with it."),
            who=QA,
            source=[STARTED],
        ),
        Step(
            "add-time-point",
            _("Add a time point"),
            services.add_time_point,
            forms.TimePointForm,
            who=QA,
            source=[STARTED],
        ),
        Step(
            "stop",
            _("Stop early"),
            services.stop_study,
            ReasonForm,
            help=_("Its further pulls are dropped. Its results still count."),
            who=QA,
            source=[STARTED],
            target=STOPPED,
            needs=[
                NoneOf(
                    _("Pull it, or sign that it was missed."),
                    lambda: Pull.objects.filter(IS_OVERDUE),
                    "study",
                )
            ],
            signs=Phrase("study.stopped", _("Stability study stopped")),
        ),
        Step(
            "resume",
            _("Resume"),
            services.resume_study,
            ReasonForm,
            who=QA,
            source=[STOPPED],
            target=STARTED,
            signs=Phrase("study.resumed", _("Stability study resumed")),
        ),
        Step(
            "cancel",
            _("Cancel as started in error"),
            services.cancel_study,
            ReasonForm,
            who=QA,
            source=[STARTED, STOPPED],
            target=CANCELLED,
            only_if=[
                NoneOf(
                    _("It has a sample. Cancel that first."),
                    lambda: Pull.objects.filter(status=PULLED),
                    "study",
                )
            ],
            signs=Phrase("study.cancelled", _("Stability study cancelled")),
        ),
        open=[],
    ),
    sdk.Workflow(
        Pull,
        Step(
            "pull",
            _("Record the pull"),
            services.record_pull,
            forms.PullForm,
            who=STAFF,
            source=[PLANNED, MISSED, EARLIER],
            target=PULLED,
            due_if=[Must("", Q(IS_DUE, status=PLANNED))],
            prompt=_("Take the sample from the chamber."),
            queue=Queue("pulls_due", _("Stability pulls due")),
            scope=sdk.SEND_RESULTS,
        ),
        Step(
            "miss",
            _("Sign as missed"),
            form=ReasonForm,
            help=_("Say why, and what it means for the study."),
            who=QA,
            source=[PLANNED],
            target=MISSED,
            only_if=[Must(_("Its window is still open."), IS_OVERDUE)],
            signs=Phrase("pull.missed", _("Stability pull missed")),
        ),
        open=[PLANNED],
        counts=IS_DUE,
        # With its study; with a result that arrives; and back again when that is cancelled or withdrawn.
        automatic=[
            *((status, DROPPED) for status in (PLANNED, MISSED, EARLIER)),
            *((status, PLANNED) for status in (DROPPED, MISSED, EARLIER)),
            (DROPPED, PULLED),
            *((PULLED, status) for status in (PLANNED, MISSED, DROPPED, EARLIER)),
        ],
    ),
    sdk.Watch(
        "overdue_pulls", _("Overdue stability pulls"), where=IS_OVERDUE, is_urgent=True, model=Pull, who=STAFF
    ),
    sdk.Workflow(
        TrendWarning,
        Step(
            "assess",
            _("Assess"),
            form=forms.AssessmentForm,
            help=_("If the batch is in doubt, also report a nonconformance."),
            who=QA,
            source=["open"],
            target="assessed",
            barred=[NOT_ITS_ANALYST],
            signs=Phrase("stability_warning.assessed", _("Stability warning assessed")),
            prompt=_("Assess the warning."),
            queue=Queue("stability_warnings", _("Stability warnings to assess"), order=20),
        ),
        open=["open"],
        automatic=[("open", "lapsed")],
    ),
    sdk.Workflow(
        Report,
        Step(
            "edit",
            _("Edit"),
            services.edit_draft,
            forms.ReportForm,
            who=STAFF,
            source=[DRAFT],
            barred=[sdk.last_approver(Report)],
            due_if=[sdk.Check("", lambda report, user: any(_unsupported(report)))],
            prompt=_("Shorten the proposed shelf life."),
            queue=Queue("stability_reports_to_revise", _("Stability reports to revise")),
        ),
        *sdk.approval_steps(
            service=services.approve_report,
            who=QA,
            authors=STAFF,
            needs=[sdk.Finds(_unsettled), sdk.Finds(_unsupported)],
            signs=services.APPROVED,
            queue=Queue("stability_reports_to_approve", _("Stability reports to approve")),
        ),
        Step(
            "withdraw",
            _("Withdraw"),
            services.withdraw_report,
            ReasonForm,
            help=_("Its issued copy is flagged."),
            who=QA,
            source=[APPROVED],
            target=WITHDRAWN,
            signs=Phrase("stability_report.withdrawn", _("Stability report withdrawn")),
        ),
        open=[DRAFT],
    ),
    sdk.Shows(Report, _behind_a_report),
    sdk.Shows(
        Protocol,
        lambda pk: [
            sdk.Specification.objects.filter(product__in=Protocol.objects.filter(pk=pk).values("programme"))
        ],
    ),
]
