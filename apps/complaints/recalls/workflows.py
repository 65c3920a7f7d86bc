"""The steps of a recall, and of the shipments and returns that it rests on."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.complaints.models import Consignee, Recall, RecallEntry, Shipment
from apps.complaints.models.shipment import Standing
from apps.complaints.names import QA, SEND_SHIPMENTS
from apps.complaints.recalls import forms, services, shipping
from apps.complaints.recalls.tracing import Trace, trace_of
from qms import sdk
from qms.sdk import Check, Must, MustNot, Phrase, Queue, ReasonForm, Step

DRAFT, UNDER_WAY, RECONCILED, CLOSED, TO_WITHDRAW, WITHDRAWN, CANCELLED = Recall.Status
STAFF = (sdk.Role.ANALYST, sdk.Role.QA)
SENDERS = (*STAFF, sdk.Role.LAB_SYSTEM)
TABLE = Recall._meta.db_table
TO_START = Queue("recalls_to_start", _("Recalls to start or cancel"), is_urgent=True, order=10)
TO_SIGN = Queue("recalls_to_close", _("Recalls to close or withdraw"))
REAL = Must(_("This is a mock recall."), Q(is_mock=False))
LIVE = Must(_("History from another system cannot be decided on here."), Q(source_system=""))
HAS_LETTER = Must(
    _("Attach the recall letter."),
    Q(is_mock=True) | Q(Exists(sdk.Attachment.objects.filter(record_table=TABLE, record_id=OuterRef("pk")))),
)
IS_WHOLE = Check(
    _("Add the batches that were made from its lots since."),
    lambda recall, user: not trace_of(recall).left_out,
)
MISNAMED = _("A batch that it names was cancelled as registered in error. Edit the draft, or cancel it.")
NAMES_A_CANCELLED_BATCH = Q(
    Exists(Recall.origins.through.objects.filter(recall=OuterRef("pk"), batch__status="cancelled"))
)
WELL_NAMED = MustNot(MISNAMED, NAMES_A_CANCELLED_BATCH)
OUTDATED = _("Its shipments or returns have changed since it was reconciled. Take it up again.")
HAS_LATER_SHIPMENTS = Exists(
    Shipment.recorded().filter(batch__recalled__recall=OuterRef("pk"), pk__gt=OuterRef("last_shipment"))
)

RECALL = sdk.Workflow(
    Recall,
    Step(
        "add",
        _("Trace a lot, or draft a recall"),
        services.draft,
        forms.NewRecallForm,
        help=_("A draft shows who received what, and changes nothing until it is signed."),
        who=QA,
    ),
    Step("edit", _("Edit"), form=forms.DraftForm, who=QA, source=[DRAFT]),
    Step(
        "start",
        _("Start the recall"),
        services.start,
        help=_(
            "Every batch shown is held, or flagged if it is released. Only two people together can undo that."
        ),
        who=QA,
        source=[DRAFT],
        target=UNDER_WAY,
        only_if=[REAL],
        needs=[WELL_NAMED],
        signs=Phrase("recall.started", _("Recall of these batches decided")),
        prompt=_("Sign the decision to recall, or cancel the draft."),
        queue=TO_START,
    ),
    Step(
        "start-mock",
        _("Start the exercise"),
        services.start_mock,
        who=QA,
        source=[DRAFT],
        target=UNDER_WAY,
        only_if=[Must(_("This is a real recall."), Q(is_mock=True))],
        needs=[WELL_NAMED],
        signs=Phrase("recall.mock_started", _("Mock recall started")),
        prompt=_("Start the exercise, or cancel the draft."),
        queue=TO_START,
    ),
    Step(
        "notify",
        _("Record notices sent"),
        services.notify_consignees,
        forms.NoticeForm,
        help=_("The system sends nothing to consignees. Record here what you sent."),
        who=STAFF,
        source=[UNDER_WAY],
        needs=[HAS_LETTER],
        due_if=[Check("", lambda recall, user: trace_of(recall).unnotified)],
        prompt=_("Send each consignee the notice, and record that."),
    ),
    Step(
        "record-return",
        _("Record an answer or a return"),
        services.record_return,
        forms.ReturnForm,
        who=SENDERS,
        source=[UNDER_WAY],
        scope=SEND_SHIPMENTS,
        repeats=True,
        only_adds=True,
    ),
    Step(
        "widen",
        _("Add batches"),
        services.widen,
        forms.WideningForm,
        help=_(
            "They are held or flagged, with all that they went into, and their consignees need a new notice."
        ),
        who=QA,
        source=[UNDER_WAY],
        only_if=[REAL],
        signs=Phrase("recall.widened", _("Recall extended to further batches, and all that they went into")),
    ),
    Step(
        "reconcile",
        _("Reconcile"),
        services.reconcile,
        forms.ReconciliationForm,
        who=STAFF,
        source=[UNDER_WAY],
        target=RECONCILED,
        needs=[
            IS_WHOLE,
            Check(
                lambda recall: (
                    _("Consignees who await their notice: %(count)d.")
                    % {"count": len(trace_of(recall).unnotified)}
                ),
                lambda recall, user: recall.is_mock or not trace_of(recall).unnotified,
            ),
        ],
        prompt=_("Record what comes back, then reconcile the quantities."),
    ),
    Step(
        "close",
        _("Close"),
        who=QA,
        source=[RECONCILED],
        target=CLOSED,
        barred=[sdk.own_work("concluded_by")],
        needs=[IS_WHOLE, Check(OUTDATED, lambda recall, user: not trace_of(recall).has_changed)],
        signs=Phrase("recall.closed", _("Reconciliation approved")),
        prompt=_("A second person signs the reconciliation."),
        queue=TO_SIGN,
    ),
    Step(
        "ask-to-withdraw",
        _("It was started in error"),
        services.ask_to_withdraw,
        ReasonForm,
        help=_("The batches stay held until a second person has signed the withdrawal."),
        who=QA,
        source=[UNDER_WAY],
        target=TO_WITHDRAW,
    ),
    Step(
        "withdraw",
        _("Withdraw"),
        services.withdraw,
        ReasonForm,
        help=_("Your signature also lifts each hold that the recall placed."),
        who=QA,
        source=[TO_WITHDRAW],
        target=WITHDRAWN,
        barred=[sdk.own_work("concluded_by")],
        signs=services.WITHDRAWN,
        prompt=_("A second person signs the withdrawal, or takes the recall up again."),
        queue=TO_SIGN,
    ),
    Step(
        "reopen",
        _("Take it up again"),
        services.take_up_again,
        ReasonForm,
        who=QA,
        source=[RECONCILED, CLOSED, TO_WITHDRAW],
        target=UNDER_WAY,
        only_if=[LIVE],
        due_if=[
            Must("", Q(status=RECONCILED) | Q(HAS_LATER_SHIPMENTS, status=CLOSED, is_mock=False)),
            Check("", lambda recall, user: trace_of(recall).has_changed or trace_of(recall).left_out),
        ],
        signs=Phrase("recall.reopened", _("Taken up again")),
        prompt=OUTDATED,
        queue=Queue("recalls_to_reopen", _("Recalls whose figures have changed"), is_urgent=True),
    ),
    Step(
        "cancel",
        _("Cancel the draft"),
        form=ReasonForm,
        who=QA,
        source=[DRAFT],
        target=CANCELLED,
        due_if=[Must("", NAMES_A_CANCELLED_BATCH)],
        prompt=MISNAMED,
        queue=TO_START,
    ),
    open=[DRAFT, UNDER_WAY, RECONCILED, TO_WITHDRAW],
    stages=[DRAFT, UNDER_WAY, RECONCILED, CLOSED],
)


def _cancelling(who: sdk.Roles, *only_if: sdk.Condition) -> Step:
    return Step(
        "cancel",
        _("Cancel as recorded in error"),
        form=ReasonForm,
        help=_("It stays on record, and no longer counts. Record the right one anew."),
        who=who,
        source=[Standing.RECORDED],
        target=Standing.CANCELLED,
        only_if=only_if,
        scope=SEND_SHIPMENTS,
    )


def _shown_with_a_recall(pk: int) -> Iterator[Any]:
    for recall in Recall.objects.filter(pk=pk):
        yield Trace(recall).state


def _holds_stay() -> Iterator[tuple[str, sdk.Condition]]:
    yield (
        "products.hold.lift",
        MustNot(_("A recall's hold ends only if the recall is withdrawn."), Q(record_table=TABLE)),
    )


def _recalls_rest_on_them(leaving: Any) -> None:
    """An import cannot be withdrawn from under a recall that was signed since."""
    leaving.reach(
        Recall.objects.filter(
            is_mock=False, scope__batch__in=leaving.rows(Shipment).values("batch")
        ).distinct()
    )
    leaving.reach(Recall.objects.filter(pk__in=leaving.rows(RecallEntry).values("recall")))


HOOKS = [
    RECALL,
    sdk.Workflow(
        Shipment,
        Step(
            "add",
            _("Record a shipment"),
            shipping.record_shipment,
            forms.ShipmentForm,
            who=SENDERS,
            scope=SEND_SHIPMENTS,
        ),
        _cancelling(SENDERS),
        open=[],
    ),
    sdk.Workflow(
        RecallEntry,
        _cancelling(STAFF, Must(_("Take the recall up again first."), Q(recall__status=UNDER_WAY))),
        open=[],
    ),
    sdk.Steps(
        Consignee, Step("edit", _("Edit"), form=forms.ConsigneeForm, who=SENDERS, scope=SEND_SHIPMENTS)
    ),
    sdk.Watch(
        "recalls_under_way",
        _("Recalls under way"),
        where=Q(status=UNDER_WAY),
        is_urgent=True,
        order=10,
        model=Recall,
        who=QA,
        shown_under=sdk.Group.DO,
    ),
    sdk.Watch(
        "recalled_batches_to_reject",
        _("Recalled batches to reject"),
        where=Q(
            Exists(sdk.Hold.objects.filter(batch=OuterRef("pk"), record_table=TABLE, lifted_at=None)),
            status=sdk.Batch.Status.IN_PROGRESS,
            source_system="",
        ),
        model=sdk.Batch,
        who=QA,
        shown_under=sdk.Group.DO,
    ),
    sdk.Shows(Recall, _shown_with_a_recall),
    sdk.AfterStep(services.announce),
    sdk.AddedNeeds(_holds_stay),
    sdk.Shared(Consignee),
    sdk.OnWithdrawal(prepare=_recalls_rest_on_them),
]
