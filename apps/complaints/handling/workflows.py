"""The steps of a complaint, and of its reports to authorities."""

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.complaints.handling import forms, privacy, services
from apps.complaints.models import AuthorityReport, Complaint, Deadlines
from apps.complaints.models.complaint import OPEN
from apps.complaints.names import COMPLAINT_CHANGED, LOG_COMPLAINTS, QA
from qms import sdk
from qms.sdk import Must, MustNot, NoneOf, Phrase, Queue, ReasonForm, Step

RECEIVED, INVESTIGATING, CONCLUDED, CLOSED, CANCELLED = Complaint.Status
DUE, SENT, NOT_NEEDED = AuthorityReport.Status
ANALYST = (sdk.Role.ANALYST,)
TO_WORK_ON = Queue("my_complaints", _("My complaints"), mine=True)
LACKS_A_CASE = Q(case=None) | Q(case__status="cancelled")
IS_ANSWERED = Q(replied_on__isnull=False) | ~Q(why_no_reply="")
INVESTIGATED = NoneOf(
    _("Conclude its investigation."),
    lambda: sdk.Nonconformance.objects.filter(status__in=services.CASE_UNFINISHED),
    "complaints",
)
REPORTED = NoneOf(
    _("Send it, or sign that it is not needed."),
    AuthorityReport.still_due,
    "complaint",
    lambda report: sdk.step_named(AuthorityReport, "send").takers,
)
LOST_ITS_CASE = Q(LACKS_A_CASE, was_serious=True) & ~Q(outcome=Complaint.Outcome.IN_ERROR)
STILL_OPEN = Must(_("Take the complaint up again first."), Q(complaint__status__in=OPEN))

COMPLAINT = sdk.Workflow(
    Complaint,
    Step(
        "add",
        _("Log a complaint"),
        services.log_complaint,
        forms.IntakeForm,
        who=(*sdk.DOERS, sdk.Role.LAB_SYSTEM),
        scope=LOG_COMPLAINTS,
    ),
    Step(
        "triage",
        _("Triage"),
        services.triage,
        forms.TriageForm,
        who=QA,
        source=[RECEIVED, INVESTIGATING],
        target=INVESTIGATING,
        due_if=[Must("", Q(status=RECEIVED))],
        prompt=_("Rate it, and say whether an authority must be told."),
        queue=Queue("complaints_to_triage", _("Complaints to triage"), is_urgent=True, order=20),
    ),
    Step(
        "open-case",
        _("Open a nonconformance"),
        services.open_case,
        help=_("The batch is held, or flagged if it is released, until QA decides on it there."),
        who=QA,
        owner=ANALYST,
        source=[INVESTIGATING],
        only_if=[Must(_("It has its nonconformance."), LACKS_A_CASE)],
        due_if=[Must("", Q(was_serious=True))],
        prompt=_("Investigate it in a nonconformance, new or existing."),
        queue=TO_WORK_ON,
    ),
    Step(
        "link-case",
        _("Link an existing nonconformance"),
        services.link_case,
        forms.LinkForm,
        help=_("If that is still open, it holds or flags this complaint's batch too."),
        who=QA,
        source=[INVESTIGATING],
    ),
    Step(
        "conclude",
        _("Conclude"),
        services.conclude,
        forms.ConclusionForm,
        who=QA,
        owner=ANALYST,
        source=[INVESTIGATING],
        target=CONCLUDED,
        needs=[INVESTIGATED],
        due_if=[MustNot("", Q(LACKS_A_CASE, was_serious=True))],
        prompt=_("Say what was found."),
        queue=TO_WORK_ON,
    ),
    Step(
        "reply",
        _("Reply"),
        services.reply,
        forms.ReplyForm,
        help=_(
            "Write the reply, print it from the complaint's page, and note here the day on which it was sent."
        ),
        who=QA,
        owner=ANALYST,
        source=[INVESTIGATING, CONCLUDED],
        due_if=[Must("", Q(status=CONCLUDED) & ~IS_ANSWERED)],
        prompt=_("Send the reply, or say why none is sent."),
        queue=TO_WORK_ON,
    ),
    Step(
        "close",
        _("Close"),
        services.close,
        who=QA,
        source=[CONCLUDED],
        target=CLOSED,
        barred=[sdk.own_work("concluded_by")],
        needs=[
            Must(_("Send the reply, or say why none is sent."), IS_ANSWERED),
            Must(_("A proposal awaits its second signature."), Q(proposal="")),
            REPORTED,
            INVESTIGATED,
            MustNot(_("Its nonconformance was cancelled. Take the complaint up again."), LOST_ITS_CASE),
        ],
        signs=Phrase("complaint.closed", _("Complaint closed")),
        prompt=_("A second person signs the closure."),
        queue=Queue("complaints_to_close", _("Complaints to close")),
    ),
    Step(
        "correct",
        _("Correct what was reported"),
        services.correct,
        forms.CorrectionForm,
        help=_("A later day of receipt counts only once a second person in QA has signed it."),
        who=QA,
        source=[RECEIVED, INVESTIGATING],
    ),
    Step(
        privacy.STEP,
        _("Record the complainant's details"),
        services.record_complainant,
        forms.ComplainantForm,
        help=_("The earlier details are kept. Only those who may take this step see any of them."),
        who=QA,
        in_panel=True,
    ),
    Step(
        "reopen",
        _("Take it up again"),
        services.take_up_again,
        ReasonForm,
        who=QA,
        source=[CONCLUDED, CLOSED, CANCELLED],
        target={CONCLUDED: INVESTIGATING, CLOSED: INVESTIGATING, CANCELLED: RECEIVED},
        due_if=[Must("", Q(LOST_ITS_CASE, status=CONCLUDED))],
        signs=Phrase("complaint.reopened", _("Complaint taken up again")),
        prompt=_("Its nonconformance was cancelled. Take the complaint up again."),
        queue=Queue("complaints_to_reopen", _("Complaints that lost their nonconformance")),
    ),
    Step(
        "cancel",
        _("Cancel as logged in error"),
        services.propose_cancellation,
        ReasonForm,
        help=_("A second person in QA must sign that. Once it is triaged, conclude it as logged in error."),
        who=QA,
        source=[RECEIVED],
        only_if=[
            MustNot(
                _("It may concern an authority, so it must be triaged."),
                Q(Exists(AuthorityReport.objects.filter(complaint=OuterRef("pk")))),
            )
        ],
    ),
    *sdk.second_signature(
        Step(
            "approve-cancellation",
            _("Approve the cancellation"),
            services.approve_cancellation,
            source=[RECEIVED],
            target=CANCELLED,
            only_if=[Must(_("No cancellation is proposed."), Q(proposal=Complaint.Proposal.CANCEL))],
            signs=services.CANCELLED,
            prompt=_("Sign or decline the cancellation, as a second person."),
        ),
        Step(
            "approve-receipt",
            _("Approve the later day of receipt"),
            services.approve_receipt,
            help=_("The complaint's deadline, and that of every report to an authority, move with it."),
            source=OPEN,
            only_if=[Must(_("No later day is proposed."), Q(proposal=Complaint.Proposal.LATER))],
            signs=services.RECEIVED_LATER,
            prompt=_("Sign or decline the later day of receipt, as a second person."),
        ),
        who=QA,
        queue=Queue(
            "complaint_proposals", _("Cancellations and later days of complaints to sign"), is_urgent=True
        ),
    ),
    open=OPEN,
    stages=[*OPEN, CLOSED],
    also_needed=[REPORTED],
    event=COMPLAINT_CHANGED,
)

REPORT = sdk.Workflow(
    AuthorityReport,
    Step(
        "send",
        _("Record that it was sent"),
        services.record_sending,
        forms.SendingForm,
        who=QA,
        source=[DUE],
        target=SENT,
        prompt=_("Send it, or sign that it is not needed."),
        queue=Queue("authority_reports_due", _("Reports due to an authority"), is_urgent=True, order=10),
    ),
    Step(
        "not-needed",
        _("It is not needed"),
        form=ReasonForm,
        who=QA,
        source=[DUE],
        target=NOT_NEEDED,
        help=_("This stops its deadline. Whoever closes the complaint sees it, and signs for it too."),
        signs=Phrase("complaint.report_not_needed", _("The authority need not be told")),
    ),
    Step(
        "reopen",
        _("It is still to be sent"),
        services.make_due_again,
        ReasonForm,
        who=QA,
        source=[SENT, NOT_NEEDED],
        target=DUE,
        only_if=[STILL_OPEN],
    ),
    open=[DUE],
)

HOOKS = [
    COMPLAINT,
    sdk.Assignments(
        Complaint,
        "conclude",
        to_reassign=Queue("complaints_to_reassign", _("Complaints to reassign"), order=80),
        overdue=Queue("overdue_complaints", _("Overdue complaints")),
    ),
    REPORT,
    sdk.Watch(
        "overdue_authority_reports",
        _("Overdue reports to an authority"),
        where=lambda user: Q(status=DUE, due_on__lt=timezone.localdate()),
        is_urgent=True,
        model=AuthorityReport,
        who=sdk.QUALITY_STAFF,
    ),
    sdk.Steps(Deadlines, Step("edit", _("Edit"), form=forms.DeadlinesForm, who=QA, primary=True)),
    sdk.AfterStep(privacy.refuse_telltales),
    sdk.Verification(privacy.changed_details),
    sdk.Shows(
        Complaint,
        lambda pk: [
            sdk.Nonconformance.objects.filter(complaints=pk),
            Complaint.objects.filter(batch__complaints=pk).count(),
        ],
    ),
    sdk.ExceptionKind(
        "complaint.set_aside",
        _("Complaint cancelled or its risk lowered"),
        Complaint,
        Q(new__status="cancelled") | sdk.RISK_LOWERED,
        about=["number", "title"],
        shows=["status", "risk", "assessment", "proposal_reason"],
    ),
    sdk.ReleaseCondition.of(
        _("No complaint awaits triage"),
        NoneOf(_("Triage the complaint."), lambda: Complaint.objects.filter(status=RECEIVED), "batch"),
    ),
]
