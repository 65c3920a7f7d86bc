from django.utils.translation import gettext_lazy as _

from apps.products import forms
from apps.products.models import Batch, Characteristic, Hold, Limit, Product, Specification
from apps.products.names import CREATE_BATCHES
from apps.products.services import batches, catalogue, holds, release, specifications
from frame.records.forms import ReasonForm
from frame.records.models import Record, User
from frame.records.workflow import Step, register


def _unlocked(record: Record, user: User) -> bool:
    return not record.is_locked


def _in_a_draft(limit: Limit, user: User) -> bool:
    return not limit.specification.is_locked


def _undecided(batch: Batch, user: User) -> bool:
    return not batch.is_locked and not batch.is_history


def _has_a_newer_specification(batch: Batch, user: User) -> bool:
    in_force = specifications.effective_specifications([batch.product]).get(batch.product_id)
    return _undecided(batch, user) and in_force not in (None, batch.specification)


register(
    Product,
    Step("add", _("Add a product or material"), catalogue.create_product, forms.NewProductForm),
    Step(
        "add-characteristic",
        _("Add a characteristic"),
        catalogue.add_characteristic,
        forms.NewCharacteristicForm,
        help=_("A characteristic is anything that is tested. Its limits come later, in a specification."),
        primary=lambda product: not product.characteristics.exists(),
        only_adds=True,
        repeats=True,
    ),
    Step(
        "draft-specification",
        _("Draft a specification"),
        specifications.draft_specification,
        forms.DraftForm,
        help=_(
            "A new version starts as a copy of the latest one, if there is one. You then add or edit its limits."
        ),
        when=lambda product, user: (
            not product.specifications.filter(status=Specification.Status.DRAFT).exists()
        ),
    ),
    Step("edit", _("Edit"), catalogue.change_product, forms.ProductForm),
)
register(Characteristic, Step("edit", _("Edit"), catalogue.change_characteristic, forms.CharacteristicForm))
register(
    Specification,
    Step(
        "add-limit",
        _("Add a limit"),
        specifications.add_limit,
        forms.NewLimitForm,
        when=_unlocked,
        primary=lambda draft: not draft.limits.exists(),
        only_adds=True,
        repeats=True,
    ),
    Step(
        "approve",
        _("Approve"),
        specifications.approve_specification,
        forms.ApprovalForm,
        signs=specifications.APPROVED,
        when=lambda draft, user: not draft.is_locked and user not in draft.authors.all(),
        primary=True,
    ),
    Step("edit", _("Edit"), specifications.change_draft, forms.DraftForm, when=_unlocked),
    Step("cancel", _("Cancel the draft"), specifications.cancel_draft, ReasonForm, when=_unlocked),
)
register(
    Limit,
    Step("edit", _("Edit"), specifications.change_limit, forms.LimitForm, when=_in_a_draft),
    Step("remove", _("Remove"), specifications.remove_limit, ReasonForm, when=_in_a_draft),
)
register(
    Batch,
    Step("add", _("Register a batch"), batches.create_batch, forms.NewBatchForm, scope=CREATE_BATCHES),
    Step(
        "release",
        _("Release"),
        release.release_batch,
        forms.ReleaseForm,
        signs=release.RELEASED,
        when=_undecided,
        primary=lambda batch: not any(blockers for _condition, blockers in release.review_for_page(batch)),
    ),
    Step(
        "hold",
        _("Put on hold"),
        holds.hold_batch,
        ReasonForm,
        help=_("Every batch that this one went into is held too. A released batch is flagged."),
        signs=holds.HELD,
        when=lambda batch, user: batch.status != Batch.Status.REJECTED,
    ),
    Step(
        "reject",
        _("Reject"),
        release.reject_batch,
        ReasonForm,
        help=_("A rejection is final. Every batch that this one went into is held or flagged."),
        signs=release.REJECTED,
        when=lambda batch, user: batch.status != Batch.Status.REJECTED and not batch.is_history,
    ),
    Step("edit", _("Edit"), batches.change_batch, forms.BatchForm, when=_unlocked, scope=CREATE_BATCHES),
    Step(
        "withdraw-release",
        _("Withdraw the release"),
        release.withdraw_release,
        ReasonForm,
        help=_("Its certificate is flagged, and every batch that it went into is held or flagged."),
        signs=release.WITHDRAWN,
        when=lambda batch, user: batch.status == Batch.Status.RELEASED and not batch.is_history,
    ),
    Step(
        "pin",
        _("Pin to the current specification"),
        batches.pin_specification,
        ReasonForm,
        help=_("A result that failed under the earlier version stays failed."),
        signs=batches.PINNED,
        when=_has_a_newer_specification,
    ),
)
register(
    Hold,
    Step(
        "lift",
        _("Lift the hold"),
        holds.lift_hold,
        ReasonForm,
        signs=holds.LIFTED,
        when=lambda hold, user: not hold.is_locked and not hold.awaits_decision,
        primary=True,
    ),
)
