"""The steps of a procedure, of its versions and of training."""

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from apps.procedures import forms, services
from apps.procedures.models import (
    AUTHORS,
    TRAINEES,
    UNFINISHED,
    Procedure,
    ProcedureVersion,
    Training,
    TrainingRule,
)
from qms import sdk
from qms.sdk import Must, MustNot, NoneOf, Phrase, Queue, ReasonForm, Step, own_work

IN_USE, RETIRED = Procedure.Status
DRAFT, REVIEWED, APPROVED, ISSUED, CANCELLED = ProcedureVersion.Status
QA = (sdk.Role.QA,)


def _has_version(condition: Q) -> Q:
    return Q(Exists(ProcedureVersion.objects.filter(condition, procedure=OuterRef("pk"))))


def is_trained(user: sdk.User, **filters: str) -> Q:
    """Match the versions on which `user` was trained."""
    return Q(Exists(Training.valid(version=OuterRef("pk"), owner=user.pk, **filters)))


NONE_COMING = MustNot(
    _("A version is still on its way into force. Finish or cancel it first."),
    lambda user: _has_version(ProcedureVersion.coming()),
)

PROCEDURE = sdk.Workflow(
    Procedure,
    Step("add", _("Add a procedure"), services.add_procedure, forms.NewProcedureForm, who=AUTHORS),
    Step(
        "draft-version",
        _("Upload a new version"),
        services.draft_version,
        forms.NewVersionForm,
        who=AUTHORS,
        source=[IN_USE],
        only_if=[NONE_COMING],
    ),
    Step(
        "review",
        _("Sign the periodic review"),
        services.review_procedure,
        forms.PeriodicReviewForm,
        help=_("Sign only if the version in force is still right. Otherwise upload a new version."),
        who=QA,
        owner=AUTHORS,
        source=[IN_USE],
        only_if=[Must(_("No version is in force."), lambda user: _has_version(ProcedureVersion.in_force()))],
        signs=Phrase("procedure.still_right", _("Periodic review: the version in force is still right")),
        due_if=[Must("", lambda user: Procedure.awaiting_work())],
        prompt=_("Review it: sign that it is still right, or upload a new version."),
        queue=Queue("procedures_due", _("My procedures due for review"), mine=True),
    ),
    Step("edit", _("Edit"), services.edit_procedure, forms.ProcedureForm, who=QA, source=[IN_USE]),
    Step(
        "retire",
        _("Retire"),
        services.retire_procedure,
        ReasonForm,
        help=_("Its readers get no version from now on."),
        who=QA,
        source=[IN_USE],
        target=RETIRED,
        needs=[
            NONE_COMING,
            NoneOf(
                _("This step needs training on it. Lift that rule first."),
                lambda: TrainingRule.objects.filter(is_active=True),
                "procedure",
            ),
        ],
        signs=Phrase("procedure.retired", _("Procedure retired")),
    ),
    Step(
        "reinstate",
        _("Put back into use"),
        services.reinstate_procedure,
        ReasonForm,
        who=QA,
        source=[RETIRED],
        target=IN_USE,
        signs=Phrase("procedure.reinstated", _("Procedure put back into use")),
    ),
    open=[IN_USE],
    counts=Q(due_on__lte=Now()),  # Until its review falls due, nobody has work to do on it.
)

VERSION = sdk.Workflow(
    ProcedureVersion,
    Step(
        "edit",
        _("Edit"),
        services.edit_draft,
        forms.DraftForm,
        who=AUTHORS,
        source=[DRAFT],
        only_if=[sdk.may_change()],
    ),
    Step(
        "review",
        _("Sign as reviewed"),
        who=AUTHORS,
        source=[DRAFT],
        target=REVIEWED,
        barred=[own_work("authors")],
        signs=Phrase("procedure.reviewed", _("Procedure reviewed")),
        prompt=_("Read the file, and sign that it is right."),
        queue=Queue("procedures_to_review", _("Draft procedures to review")),
    ),
    Step("send-back", _("Send back"), form=ReasonForm, who=AUTHORS, source=[REVIEWED], target=DRAFT),
    Step(
        "approve",
        _("Approve"),
        services.approve_version,
        help=_("Those who must know it can then train on it. It is not in force until it is issued."),
        who=QA,
        source=[REVIEWED],
        target=APPROVED,
        barred=[own_work("authors")],
        signs=Phrase("procedure.approved", _("Procedure approved")),
        prompt=_("Approve it."),
        queue=Queue("procedures_to_approve", _("Procedures to approve")),
    ),
    Step(
        "read",
        _("Sign: read and understood"),
        services.read_version,
        help=_("Open the file and read it before you sign."),
        who=TRAINEES,
        source=[APPROVED, ISSUED],
        only_if=[
            Must(_("It is no longer in force, or has no file."), lambda user: ProcedureVersion.to_know()),
            MustNot(_("You have signed for it already."), lambda user: is_trained(user, source_system="")),
        ],
        signs=services.READ,
        due_if=[Must("", lambda user: ProcedureVersion.is_for(user) & ~is_trained(user))],
        prompt=_("Read it, and sign that you have understood it."),
        queue=Queue("procedures_to_read", _("Procedures for me to read"), order=12),
    ),
    Step(
        "issue",
        _("Issue"),
        services.issue_version,
        forms.IssueForm,
        help=_(
            "From that day it replaces the version in force. Whoever has not been trained is then overdue."
        ),
        who=QA,
        source=[APPROVED],
        target=ISSUED,
        barred=[own_work("authors")],
        signs=Phrase("procedure.issued", _("Procedure issued")),
        prompt=_("Set the day on which it comes into force."),
        queue=Queue("procedures_to_issue", _("Procedures to issue")),
    ),
    Step(
        "supply-file",
        _("Supply its file"),
        services.supply_file,
        forms.FileForm,
        help=_("It cannot be replaced afterwards, except by a new version."),
        who=QA,
        source=[ISSUED],
        only_if=[Must(_("It has its file."), Q(file=None))],
        signs=Phrase("procedure.file_supplied", _("This is the file that was approved in the other system")),
        due_if=[Must("", lambda user: ProcedureVersion.in_force())],
        prompt=_("It was imported without its file. Supply that, so that people can read it."),
        queue=Queue("procedures_without_a_file", _("Imported procedures without a file")),
    ),
    Step(
        "cancel",
        _("Cancel the draft"),
        form=ReasonForm,
        who=AUTHORS,
        source=[DRAFT, REVIEWED],
        target=CANCELLED,
    ),
    Step(
        "withdraw",
        _("Withdraw"),
        services.withdraw_version,
        ReasonForm,
        who=QA,
        source=[APPROVED, ISSUED],
        target=CANCELLED,
        only_if=[
            Must(
                _("It has come into force. Replace it by a new version, or retire the procedure."),
                lambda user: ProcedureVersion.coming(),
            )
        ],
        signs=Phrase("procedure.withdrawn", _("Version withdrawn before it came into force")),
    ),
    open=UNFINISHED,
    stages=[*UNFINISHED, ISSUED],
    event=sdk.EventKind("procedure.changed", _("A procedure's version changed state")),
    facts=lambda version: {"procedure": version.procedure.code, "version": version.version},
)

TRAINING = sdk.Workflow(
    Training,
    Step(
        "withdraw",
        _("Withdraw"),
        form=ReasonForm,
        help=_("For a signature that was given by mistake. The person must then train again."),
        who=QA,
        owner=TRAINEES,
        source=[Training.Status.VALID],
        target=Training.Status.WITHDRAWN,
        signs=Phrase("training.withdrawn", _("Training withdrawn")),
    ),
    open=[],
)

RULE = sdk.Steps(
    TrainingRule,
    Step(
        "add",
        _("Make a step need training"),
        form=forms.RuleForm,
        help=_("Only those who have signed here for the version in force can then take the step."),
        who=QA,
        signs=Phrase("training.required", _("Training required for the step")),
    ),
    Step(
        "lift",
        _("Lift the rule"),
        services.lift_rule,
        ReasonForm,
        who=QA,
        only_if=[Must(_("It has been lifted."), Q(is_active=True))],
        signs=Phrase("training.no_longer_required", _("Training no longer required for the step")),
    ),
)
