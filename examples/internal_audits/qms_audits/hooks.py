from qms import sdk
from qms.sdk import NoneOf, Phrase, Queue, ReasonForm, Step, StepForm, own_work
from qms_audits import services
from qms_audits.models import Audit, Finding

PLANNED, REPORTED, CLOSED, CANCELLED = Audit.Status
QA, ANALYST = (sdk.Role.QA,), (sdk.Role.ANALYST,)
UNRESOLVED = "Resolve the finding."


class PlanForm(StepForm):
    model, model_fields = Audit, ["title", "area", "due_on"]
    owner = sdk.owner_field()


class FindingForm(StepForm):
    model, model_fields = Finding, ["text", "batch"]


class ReportForm(StepForm):
    model, model_fields = Audit, ["conclusion"]

    def prepare(self) -> None:
        self.fields["conclusion"].required = True


sdk.register(
    sdk.Workflow(
        Audit,
        Step("add", "Plan an audit", services.plan, PlanForm, who=QA),
        Step(
            "add-finding",
            "Add a finding",
            services.add_finding,
            FindingForm,
            who=QA,
            owner=ANALYST,
            source=[PLANNED],
            repeats=True,
            only_adds=True,
        ),
        Step(
            "report",
            "Report",
            services.report,
            ReportForm,
            who=QA,
            owner=ANALYST,
            source=[PLANNED],
            target=REPORTED,
            prompt="Carry out the audit, and report it.",
            queue=Queue("my_audits", "My audits", mine=True),
        ),
        Step(
            "close",
            "Close",
            who=QA,
            source=[REPORTED],
            target=CLOSED,
            barred=[own_work("authors")],
            needs=[NoneOf(UNRESOLVED, Finding.still_open, "audit")],
            signs=Phrase("audit.closed", "Audit closed"),
            prompt="Sign the closure.",
            queue=Queue("audits_to_close", "Audits to close"),
        ),
        Step(
            "reopen",
            "Take it up again",
            form=ReasonForm,
            who=QA,
            source=[REPORTED, CLOSED, CANCELLED],
            target=PLANNED,
            signs=Phrase("audit.reopened", "Audit taken up again"),
        ),
        Step(
            "cancel",
            "Cancel the audit",
            form=ReasonForm,
            who=QA,
            source=[PLANNED],
            target=CANCELLED,
            needs=[NoneOf(UNRESOLVED, Finding.still_open, "audit")],
        ),
        open=[PLANNED, REPORTED],
        stages=[PLANNED, REPORTED, CLOSED],
        event=sdk.EventKind("audit.changed", "An internal audit changed state"),
    ),
    sdk.Assignments(
        Audit,
        "report",
        to_reassign=Queue("audits_to_reassign", "Audits to reassign"),
        overdue=Queue("overdue_audits", "Overdue audits"),
    ),
    sdk.Workflow(
        Finding,
        Step(
            "resolve",
            "Resolve",
            form=ReasonForm,
            who=QA,
            source=["open"],
            target="resolved",
            barred=[own_work("raised_by")],
            signs=Phrase("finding.resolved", "Finding resolved"),
            prompt="Sign how it was resolved.",
            queue=Queue("findings_to_resolve", "Findings to resolve"),
        ),
        open=["open"],
    ),
    sdk.ReleaseCondition.of("No open audit finding", NoneOf(UNRESOLVED, Finding.still_open, "batch")),
)
