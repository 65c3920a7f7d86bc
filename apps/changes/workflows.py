"""The steps of a change, of its tasks and of the site's rules."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.changes import forms, services
from apps.changes.carrying import FollowersReady, versions_still_in_use
from apps.changes.models import PENDING, UNAPPROVED, Approval, Change, ChangeRules, Item, Question, Task
from qms import sdk
from qms.sdk import Must, MustNot, NoneOf, Phrase, Queue, ReasonForm, Step, own_work

REQUESTED, ASSESSED, APPROVED, EFFECTIVE, CLOSED, CANCELLED = Change.Status
QA = (sdk.Role.QA,)
BY_ITS_OWNER: dict[str, Any] = {"who": QA, "owner": sdk.DOERS}
SECOND_PERSON = [own_work("authors")]
TO_APPROVE_AGAIN = {REQUESTED: REQUESTED, ASSESSED: ASSESSED, APPROVED: ASSESSED}
HAS_ITEMS = Q(Exists(Item.objects.filter(change=OuterRef("pk"))))
NAMES_BATCHES = Q(Exists(Change.batches.through.objects.filter(change=OuterRef("pk"))))
UNSIGNED = Approval.objects.filter(change=OuterRef("pk"), signed_by=None)
STILL_APPLIES = Q(kind=Change.Kind.TEMPORARY, ended_on=None)
IS_TEMPORARY = Must(_("It is not a temporary change that still applies."), STILL_APPLIES)


def _awaited(change: Change) -> Iterator[sdk.Obstacle]:
    """Say what comes next for a change in effect, while no step is due yet."""
    if change.status != EFFECTIVE:
        return
    if change.expires_on and not change.ended_on:
        text, day = _("Undo it by %(day)s, its last day."), change.expires_on
    else:
        text, day = _("Check on %(day)s whether it worked as intended."), change.check_on
    if day and day > timezone.localdate():
        yield sdk.Obstacle(text % {"day": day}, who=sdk.Role.QA.label)


CHANGE = sdk.Workflow(
    Change,
    Step("add", _("Request a change"), services.request_change, forms.RequestForm, who=sdk.DOERS),
    Step("edit", _("Edit"), services.edit_change, forms.EditForm, source=[REQUESTED], **BY_ITS_OWNER),
    Step(
        "assess",
        _("Assess the impact"),
        services.assess_change,
        forms.AssessmentForm,
        help=_("It then goes for approval."),
        source=[REQUESTED],
        target=ASSESSED,
        prompt=_("Assess its impact, and plan the check afterwards."),
        queue=Queue("changes_to_assess", _("My changes to assess"), mine=True),
        **BY_ITS_OWNER,
    ),
    Step(
        "add-task",
        _("Add a task"),
        services.add_task,
        forms.TaskForm,
        source=PENDING,
        repeats=True,
        only_adds=True,
        **BY_ITS_OWNER,
    ),
    Step(
        "carry",
        _("Add a new version"),
        services.carry_versions,
        forms.CarryForm,
        help=_(
            "Draft it on its own page first. It then takes effect with this change, and in no other way. "
            "Whoever has approved the change must approve it again."
        ),
        source=PENDING,
        target=TO_APPROVE_AGAIN,
        only_adds=True,
        **BY_ITS_OWNER,
    ),
    Step(
        "drop",
        _("Take a version off"),
        services.drop_version,
        forms.DropForm,
        help=_("Whoever has approved the change must approve it again."),
        who=QA,
        source=PENDING,
        target=TO_APPROVE_AGAIN,
        only_if=[Must(_("It carries no version."), HAS_ITEMS)],
        in_panel=True,
    ),
    Step(
        "name-batches",
        _("Name batches made under it"),
        services.name_batches,
        forms.BatchesForm,
        help=_("Such as trial or validation batches. They are not released until the change is approved."),
        source=PENDING,
        in_panel=True,
        only_adds=True,
        **BY_ITS_OWNER,
    ),
    Step(
        "unname-batches",
        _("Take batches off"),
        services.unname_batches,
        forms.UnnameForm,
        who=QA,
        source=[*PENDING, EFFECTIVE],
        only_if=[Must(_("It names no batch."), NAMES_BATCHES)],
        barred=SECOND_PERSON,
        signs=Phrase("change.batches_unnamed", _("These batches were not made under the change")),
        in_panel=True,
    ),
    Step(
        "endorse",
        _("Approve for my function"),
        services.endorse_change,
        who=sdk.DOERS,
        source=[ASSESSED],
        only_if=[
            Must(
                _("No function of yours has still to approve it."),
                lambda user: Q(Exists(UNSIGNED.filter(function__members=user.pk))),
            )
        ],
        barred=SECOND_PERSON,
        signs=services.ENDORSED,
        prompt=_("Approve it for your function, or send it back."),
        queue=Queue("changes_to_endorse", _("Changes to approve for my function")),
    ),
    Step(
        "approve",
        _("Approve"),
        who=QA,
        source=[ASSESSED],
        target=APPROVED,
        barred=SECOND_PERSON,
        needs=[
            MustNot(
                _("Each function affected must approve first."),
                Q(Exists(UNSIGNED)),
                lambda change: ", ".join(
                    map(str, change.approvals.filter(signed_by=None).select_related("function"))
                ),
            )
        ],
        signs=Phrase("change.approved", _("Change approved")),
        prompt=_("Approve it, send it back or reject it."),
        queue=Queue("changes_to_approve", _("Changes to approve")),
    ),
    Step(
        "send-back",
        _("Send back"),
        services.send_back,
        ReasonForm,
        help=_("It must then be assessed and approved again, by every function."),
        who=sdk.DOERS,
        source=[ASSESSED, APPROVED],
        target=REQUESTED,
        only_if=[
            Must(
                _("Only QA, its owner or a function that approves it can send it back."),
                lambda user: (
                    Q(pk__isnull=False)
                    if user.has_role(*QA)
                    else Q(owner=user.pk)
                    | Q(Exists(Approval.objects.filter(change=OuterRef("pk"), function__members=user.pk)))
                ),
            )
        ],
    ),
    Step(
        "take-effect",
        _("Put into effect"),
        services.take_effect,
        help=_(
            "Every version that it carries takes effect today, and the actions that call for it are complete."
        ),
        who=QA,
        source=[APPROVED],
        target=EFFECTIVE,
        needs=[
            NoneOf(
                _("Complete the task."),
                lambda: Task.objects.filter(status=Task.Status.OPEN),
                "change",
                lambda task: task.owner,
            ),
            FollowersReady(),
        ],
        signs=services.IN_EFFECT,
        prompt=_("Once everything is ready, put it into effect."),
        queue=Queue("changes_to_put_into_effect", _("Changes to put into effect")),
    ),
    Step(
        "take-back",
        _("It is not yet in effect"),
        services.take_back,
        ReasonForm,
        help=_("For a change that was put into effect by mistake. Reopen any action that it completed."),
        who=QA,
        source=[EFFECTIVE],
        target=APPROVED,
        only_if=[
            MustNot(_("Its versions have taken effect. Only another change can replace them."), HAS_ITEMS),
            Must(_("It has been undone."), Q(ended_on=None)),
        ],
        signs=Phrase("change.taken_back", _("Change not yet in effect")),
    ),
    Step(
        "prolong",
        _("Move its last day"),
        services.prolong_change,
        forms.ProlongForm,
        who=QA,
        source=[APPROVED, EFFECTIVE],
        only_if=[IS_TEMPORARY],
        barred=SECOND_PERSON,
        signs=Phrase("change.prolonged", _("New last day of the temporary change approved")),
    ),
    Step(
        "end",
        _("Record that it is undone"),
        services.end_change,
        forms.EndForm,
        who=QA,
        source=[EFFECTIVE],
        only_if=[IS_TEMPORARY],
        needs=[sdk.Finds(versions_still_in_use)],
        signs=Phrase("change.ended", _("Temporary change undone")),
        due_if=[Must("", lambda user: Q(expires_on__lte=timezone.localdate()))],
        prompt=_("Its last day has come. Undo it, or have that day moved."),
    ),
    Step(
        "resume",
        _("It is not yet undone"),
        services.resume_change,
        ReasonForm,
        who=QA,
        source=[EFFECTIVE],
        only_if=[MustNot(_("It still applies."), Q(ended_on=None))],
        signs=Phrase("change.resumed", _("Temporary change still applies")),
    ),
    Step(
        "check",
        _("Check and close"),
        services.check_change,
        forms.CheckForm,
        help=_("If it did not work as intended, a nonconformance is opened."),
        who=QA,
        source=[EFFECTIVE],
        target=CLOSED,
        only_if=[
            MustNot(_("A temporary change is checked once it is undone."), STILL_APPLIES),
            Must(
                lambda change: _("It is watched until the check on %(day)s.") % {"day": change.check_on},
                lambda user: Q(check_on__lte=timezone.localdate()),
            ),
        ],
        barred=SECOND_PERSON,
        signs=services.CHECKED,
        prompt=_("Compare before with after, and sign whether it worked as intended."),
        queue=Queue("changes_to_check", _("Changes to check")),
    ),
    Step(
        "withdraw",
        _("Withdraw the request"),
        services.withdraw_change,
        ReasonForm,
        source=UNAPPROVED,
        target=CANCELLED,
        only_if=[
            MustNot(
                _("Batches may have been made under it, so QA must decide."),
                Q(is_emergency=True) | NAMES_BATCHES,
            )
        ],
        **BY_ITS_OWNER,
    ),
    Step(
        "reject",
        _("Reject or cancel"),
        services.reject_change,
        ReasonForm,
        help=_(
            "Undo whatever was done first. A batch made under it is then released only with a justification. "
            "If the change was never approved, those already released are flagged."
        ),
        who=QA,
        source=PENDING,
        target=CANCELLED,
        barred=SECOND_PERSON,
        signs=Phrase("change.rejected", _("Change rejected or cancelled")),
    ),
    Step(
        "reopen",
        _("Reopen"),
        services.reopen_change,
        ReasonForm,
        who=QA,
        source=[CLOSED, CANCELLED],
        target={CLOSED: EFFECTIVE, CANCELLED: REQUESTED},
        only_if=[Must(_("It is history from another system."), Q(source_system=""))],
        signs=Phrase("change.reopened", _("Change reopened")),
    ),
    open=[*PENDING, EFFECTIVE],
    # While it is watched, nobody has work to do on it.
    counts=Q(status__in=PENDING)
    | Q(Q(check_on__lte=Now()) & ~STILL_APPLIES)
    | Q(STILL_APPLIES, expires_on__lte=Now()),
    also_needed=[sdk.Finds(_awaited)],
    stages=[*PENDING, EFFECTIVE, CLOSED],
    event=sdk.EventKind("change.changed", _("A change moved to another status")),
)

TASK = sdk.Workflow(
    Task,
    Step(
        "complete",
        _("Complete"),
        services.complete_task,
        forms.EvidenceForm,
        source=[Task.Status.OPEN],
        target=Task.Status.DONE,
        needs=[
            NoneOf(
                _("The change must be approved first."),
                lambda: Change.objects.filter(status__in=UNAPPROVED, is_emergency=False),
                "tasks",
            )
        ],
        prompt=_("Do it, and record the evidence."),
        queue=Queue("my_tasks", _("My tasks for changes"), mine=True, order=12),
        **BY_ITS_OWNER,
    ),
    Step(
        "cancel",
        _("Cancel the task"),
        form=ReasonForm,
        who=QA,
        source=[Task.Status.OPEN],
        target=Task.Status.CANCELLED,
    ),
    Step(
        "reopen",
        _("Reopen"),
        services.reopen_task,
        ReasonForm,
        source=[Task.Status.DONE, Task.Status.CANCELLED],
        target=Task.Status.OPEN,
        only_if=[Must(_("Its change has taken effect, or has ended."), Q(change__status__in=PENDING))],
        **BY_ITS_OWNER,
    ),
    open=[Task.Status.OPEN],
)

RULES = [
    sdk.Steps(
        ChangeRules,
        Step(
            "edit",
            _("Edit"),
            form=forms.RulesForm,
            who=QA,
            signs=Phrase("change.rules_set", _("Rules for changes approved")),
        ),
        Step(
            "add-question",
            _("Add a question"),
            services.add_question,
            forms.NewQuestionForm,
            who=QA,
            repeats=True,
        ),
    ),
    sdk.Steps(Question, Step("edit", _("Edit"), form=forms.QuestionForm, who=QA, primary=True)),
]
