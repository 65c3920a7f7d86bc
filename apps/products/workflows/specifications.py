"""What can be done to products, their characteristics and their specifications."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products import forms
from apps.products.models import Characteristic, Limit, Product, Specification
from apps.products.services import catalogue, specifications
from apps.products.services.catalogue import AUTHORS
from apps.products.services.limit_rules import check_complete
from frame.phrases import Phrase
from frame.records.forms import ReasonForm
from frame.records.refusals import Refused
from frame.records.roles import Role
from frame.workflow.approval import DRAFT, approval_steps, last_approver, may_change
from frame.workflow.conditions import Check, Finds, Must, MustNot, Obstacle, shared
from frame.workflow.queues import Queue
from frame.workflow.steps import Step
from frame.workflow.versions import Versioned
from frame.workflow.workflows import Steps, Workflow


def _faults(draft: Specification) -> Iterator[Obstacle]:
    try:
        check_complete(list(draft.limits.select_related("characteristic")))
    except Refused as refusal:
        yield from map(Obstacle, refusal.messages)


faults_of = shared(lambda draft: list(_faults(draft)))
HAS_A_DRAFT = Q(Exists(Specification.objects.filter(product=OuterRef("pk"), status=DRAFT)))
OF_AN_OPEN_DRAFT = [
    Must(_("Its specification is locked. A change needs a new version."), Q(specification__status=DRAFT)),
    may_change(lambda limit: limit.specification),
]

APPROVED = Q(status=Specification.Status.APPROVED)

SPECIFICATIONS = [
    Versioned(
        model=Specification,
        step_name="approve",
        values=lambda day, reason: {"effective_on": day, "on": day},
        coming=Q(status=DRAFT),
        is_first=Q(~Exists(Specification.objects.filter(APPROVED, product=OuterRef("product")))),
        in_use=lambda: Q(APPROVED, ~Specification.replaced(), effective_on__lte=timezone.localdate()),
    ),
    Steps(
        Product,
        Step(
            "add", _("Add a product or material"), catalogue.create_product, forms.NewProductForm, who=AUTHORS
        ),
        Step(
            "add-characteristic",
            _("Add a characteristic"),
            catalogue.add_characteristic,
            forms.NewCharacteristicForm,
            help=_("A characteristic is anything that is tested. Its limits come later, in a specification."),
            who=AUTHORS,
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
            who=AUTHORS,
            only_if=[MustNot(_("A version is still a draft. Finish or cancel it first."), HAS_A_DRAFT)],
        ),
        Step("edit", _("Edit"), catalogue.change_product, forms.ProductForm, who=AUTHORS),
    ),
    Steps(
        Characteristic,
        Step("edit", _("Edit"), catalogue.change_characteristic, forms.CharacteristicForm, who=AUTHORS),
    ),
    Workflow(
        Specification,
        Step(
            "add-limit",
            _("Add a limit"),
            specifications.add_limit,
            forms.NewLimitForm,
            who=AUTHORS,
            source=[DRAFT],
            only_if=[may_change()],
            barred=[last_approver(Specification)],
            due_if=[Check("", lambda draft, user: faults_of(draft))],
            prompt=_("Complete its limits."),
            queue=Queue("specifications_to_complete", _("Specifications to complete")),
            only_adds=True,
            repeats=True,
        ),
        Step(
            "edit",
            _("Edit"),
            specifications.change_draft,
            forms.DraftForm,
            who=AUTHORS,
            source=[DRAFT],
            only_if=[may_change()],
        ),
        *approval_steps(
            service=specifications.approve_specification,
            form=forms.ApprovalForm,
            who=(Role.QA,),
            authors=AUTHORS,
            needs=[Finds(faults_of)],
            signs=Phrase("specification.approved", _("Specification approved")),
            queue=Queue("specifications_to_approve", _("Specifications to approve")),
        ),
        open=[DRAFT],
        automatic=[(DRAFT, Specification.Status.HISTORY)],
    ),
    Steps(
        Limit,
        Step(
            "edit",
            _("Edit"),
            specifications.change_limit,
            forms.LimitForm,
            who=AUTHORS,
            only_if=OF_AN_OPEN_DRAFT,
        ),
        Step(
            "remove",
            _("Remove"),
            specifications.remove_limit,
            ReasonForm,
            who=AUTHORS,
            only_if=OF_AN_OPEN_DRAFT,
        ),
    ),
]
