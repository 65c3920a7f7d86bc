from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.fields import BatchesField
from apps.products.models import Batch, Characteristic, Limit, Product, Specification, Stage
from apps.products.trail_review import trail_panel
from frame.audit.reviewing import TrailAsShown, trail_as_shown
from frame.pages.panels import Panel
from frame.records.forms import ReasonForm, StepForm, text_area

CHARACTERISTIC_FIELDS = ["code", "name", "kind", "unit", "options", "aliases"]
LIMIT_FIELDS = [
    *["characteristic", "stage", "method", "lower", "upper", "accepted", "alert_lower", "alert_upper"],
    *["excludes_lower", "excludes_upper", "possible_lower", "possible_upper", "rule", "replicates", "q"],
    *["uniformity_target", "aql", "inspection_level", "lod", "loq", "formula", "below_limit", "test_name"],
]
BATCH_DETAILS = ["manufactured_on", "expires_on", "quantity"]


class NewProductForm(StepForm):
    model, model_fields = Product, ["code", "name", "kind", "description"]


class ProductForm(ReasonForm):
    model, model_fields = Product, ["name", "kind", "description"]


class NewCharacteristicForm(StepForm):
    model, model_fields = Characteristic, CHARACTERISTIC_FIELDS


class CharacteristicForm(NewCharacteristicForm, ReasonForm):
    pass


class DraftForm(StepForm):
    model, model_fields = Specification, ["change", "product_name"]


class NewLimitForm(StepForm):
    model, model_fields = Limit, LIMIT_FIELDS
    folded = LIMIT_FIELDS[LIMIT_FIELDS.index("alert_lower") :]
    fold_summary = _(
        "Alert limits, possible range, replicates, USP rules, sampling, LOD, LOQ, formula and name"
    )

    def prepare(self) -> None:
        if self.record:
            specification = getattr(self.record, "specification", self.record)
            self.fields["characteristic"] = forms.ModelChoiceField(
                specification.product.characteristics.all(),
                label=_("Characteristic"),
                help_text=_("Characteristics are added on the product's page."),
                to_field_name="code",
            )
            if specification.product.is_programme:
                del self.fields["stage"]
            else:
                self.fields["stage"].choices = Stage.choices  # type: ignore[attr-defined]


class LimitForm(NewLimitForm, ReasonForm):
    pass


class ApprovalForm(StepForm):
    effective_on = forms.DateField(
        label=_("Effective from"),
        initial=timezone.localdate,
        help_text=_("Batches registered from that day are pinned to this version."),
    )


class NewBatchForm(StepForm):
    model, model_fields = Batch, ["product", "number", *BATCH_DETAILS]
    lots = BatchesField(label=_("Lots consumed"))


class BatchForm(ReasonForm):
    model, model_fields = Batch, [*BATCH_DETAILS, "lots"]
    lots = BatchesField(label=_("Lots consumed"))


class NumberForm(ReasonForm):
    model, model_fields = Batch, ["number"]


class ReleaseForm(StepForm):
    trail_seen = forms.CharField(widget=forms.HiddenInput, required=False)
    record_reviewed = forms.BooleanField(label=_("I have reviewed the batch record"))
    trail_reviewed = forms.BooleanField(label=_("I have reviewed the audit trail"))
    trail_comment = text_area(
        _("Comment on the audit trail"),
        required=False,
        help_text=_("Needed where it has exceptions: say why they do not stand against the release."),
    )
    reason = text_area(
        _("Justification"),
        required=False,
        help_text=_("Needed only where a condition of release asks for one."),
    )

    def prepare(self) -> None:
        if self.record and not self.is_bound:
            self.initial["trail_seen"] = self.trail.mark
            self.fields["trail_comment"].required = bool(self.trail.exceptions)

    @cached_property
    def trail(self) -> TrailAsShown:
        return trail_as_shown(self.record)

    def trail_panel(self) -> Panel:
        return trail_panel(self.record, self.trail)

    def add_error(self, field: str | None, error: Any) -> None:
        """A page that went stale comes back with the trail as it is now, and that must be confirmed anew."""
        super().add_error(field, error)
        if self.has_error(NON_FIELD_ERRORS, "stale"):
            self.data = {**dict(self.data.items()), "trail_seen": self.trail.mark, "trail_reviewed": ""}
