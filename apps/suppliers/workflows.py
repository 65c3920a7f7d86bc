from itertools import permutations

from django.db.models import DateField, Exists, ExpressionWrapper, F, OuterRef, Q
from django.db.models.lookups import LessThanOrEqual
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from analytics.sampling.switching import FOR_REDUCED, STOPPED
from apps.suppliers import forms, sampling, services
from apps.suppliers.models import STAFF, Qualification, Receipt, Scheme, Severity, Supplier, sampled_limits
from apps.suppliers.release import has_qualified_suppliers
from qms import sdk
from qms.sdk import Must, MustNot, Phrase, Queue, ReasonForm, Step

QA = (sdk.Role.QA,)
RECEIVERS = (*STAFF, sdk.Role.LAB_SYSTEM)
DRAFT, APPROVED, REPLACED, WITHDRAWN, _CANCELLED = Qualification.Status
NORMAL, TIGHTENED, REDUCED = Severity


def _nears_expiry(user: sdk.User) -> Q:
    notice_from = ExpressionWrapper(F("valid_until") - F("supplier__notice_days"), DateField())
    return Q(LessThanOrEqual(notice_from, timezone.localdate()))


def _is_being_renewed(user: sdk.User) -> Q:
    same = {"supplier": OuterRef("supplier"), "material": OuterRef("material")}
    return Q(Exists(Qualification.objects.filter(status=DRAFT, **same)))


def _is_sampled(batch: str = "") -> Q:
    return Q(Exists(sampled_limits().filter(specification=OuterRef(f"{batch}specification"))))


def _needs_a_receipt(user: sdk.User) -> Q:
    return has_qualified_suppliers() | _is_sampled()


SUPPLIERS = sdk.Steps(
    Supplier,
    Step("add", _("Add a supplier"), form=forms.NewSupplierForm, who=STAFF),
    Step(
        "qualify",
        _("Qualify for a material"),
        services.qualify,
        forms.NewQualificationForm,
        who=STAFF,
        primary=True,
    ),
    Step("edit", _("Edit"), form=forms.SupplierForm, who=STAFF),
)

QUALIFICATIONS = sdk.Workflow(
    Qualification,
    *sdk.approval_steps(
        who=QA,
        authors=STAFF,
        service=services.approve,
        help=_("It replaces any earlier qualification of this supplier for this material."),
        signs=Phrase("qualification.approved", _("Supplier qualified")),
        queue=Queue("qualifications_to_approve", _("Suppliers' qualifications to approve")),
    ),
    Step("edit", _("Edit"), services.change_draft, forms.QualificationForm, who=STAFF, source=[DRAFT]),
    Step(
        "renew",
        _("Renew"),
        services.renew,
        forms.QualificationForm,
        who=STAFF,
        source=[APPROVED, WITHDRAWN],
        only_if=[MustNot(_("A renewal is drafted already."), _is_being_renewed)],
        due_if=[Must("", lambda user: Q(_nears_expiry(user), status=APPROVED))],
        prompt=_("Renew it, or have QA withdraw it."),
        queue=Queue("qualifications_to_renew", _("Suppliers' qualifications to renew")),
    ),
    Step(
        "withdraw",
        _("Withdraw"),
        services.withdraw,
        ReasonForm,
        help=_(
            "Lots that are not yet released will need a justification. Hold any released lot that is in doubt."
        ),
        who=QA,
        source=[APPROVED],
        target=WITHDRAWN,
        signs=Phrase("qualification.withdrawn", _("Qualification withdrawn")),
    ),
    open=[DRAFT],
    automatic=[(APPROVED, REPLACED)],
)

SCHEMES = sdk.Workflow(
    Scheme,
    Step(
        "resume",
        _("Resume acceptance"),
        sampling.setting(TIGHTENED),
        ReasonForm,
        help=_("Say what the supplier has put right. Inspection goes on as tightened."),
        who=QA,
        source=[STOPPED],
        target=TIGHTENED,
        signs=Phrase("scheme.resumed", _("Acceptance resumed")),
        prompt=_("Resume acceptance once the cause is put right."),
        queue=Queue("schemes_stopped", _("Materials whose acceptance has stopped")),
    ),
    Step(
        "reduce",
        _("Grant reduced inspection"),
        sampling.setting(REDUCED),
        ReasonForm,
        help=_("Only if production is steady, and the counts of those lots were low."),
        who=QA,
        source=[NORMAL],
        target=REDUCED,
        needs=[Must(_("Ten lots in a row must first be accepted."), Q(accepted_in_a_row__gte=FOR_REDUCED))],
        signs=Phrase("scheme.reduced", _("Reduced inspection granted")),
    ),
    Step(
        "end-reduced",
        _("Return to normal inspection"),
        sampling.setting(NORMAL),
        ReasonForm,
        who=QA,
        source=[REDUCED],
        target=NORMAL,
        signs=Phrase("scheme.normal", _("Returned to normal inspection")),
    ),
    Step(
        "tighten",
        _("Tighten inspection"),
        sampling.setting(TIGHTENED),
        ReasonForm,
        help=_("It returns to normal only once five lots in a row are accepted."),
        who=QA,
        source=[NORMAL, REDUCED],
        target=TIGHTENED,
        signs=Phrase("scheme.tightened", _("Inspection tightened")),
    ),
    open=[STOPPED],
    automatic=permutations([*Severity.values, STOPPED], 2),
)

RECEIPTS = sdk.Steps(
    Receipt,
    Step(
        "add", _("Receive a lot"), services.receive, forms.NewLotForm, who=RECEIVERS, scope=sdk.CREATE_BATCHES
    ),
    Step(
        "correct",
        _("Correct"),
        services.correct_receipt,
        forms.CorrectionForm,
        help=_(
            "Its counts are judged again, by the plan that then applies. A failure stands until it is invalidated."
        ),
        who=QA,
        only_if=[
            MustNot(
                _("The lot is released. Withdraw the release first."),
                Q(batch__status="released", batch__source_system=""),
            )
        ],
        due_if=[
            Must(
                "",
                lambda user: Q(
                    _is_sampled("batch__"), units=None, batch__status="in_progress", batch__source_system=""
                ),
            )
        ],
        signs=Phrase("receipt.corrected", _("Receipt corrected")),
        prompt=_("Give the lot's size, which its sampling plans need."),
        queue=Queue("lots_without_a_size", _("Lots whose size is missing")),
    ),
)

BATCHES = sdk.Steps(
    sdk.Batch,
    Step(
        "record-receipt",
        _("Record supplier and lot size"),
        services.record_receipt,
        forms.ReceiptForm,
        who=RECEIVERS,
        scope=sdk.CREATE_BATCHES,
        source=["in_progress", "released", "rejected"],
        only_if=[
            Must(_("Its receipt is recorded already."), Q(receipt=None)),
            Must(
                _("It is neither bought nor sampled."),
                lambda user: Q(product__kind="material") | _needs_a_receipt(user),
            ),
        ],
        due_if=[Must("", lambda user: Q(_needs_a_receipt(user), status="in_progress", source_system=""))],
        prompt=_("Record its supplier and its size."),
        queue=Queue("lots_without_a_receipt", _("Lots with no supplier or size")),
    ),
)

WORKFLOWS = [SUPPLIERS, QUALIFICATIONS, SCHEMES, RECEIPTS, BATCHES]
