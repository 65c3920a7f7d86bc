"""What the forms of cases and of actions share."""

from typing import Any

from django import forms
from django.db.models import Q
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from apps.capa.models import (
    ListEntry,
)
from apps.products.equipment import EquipmentField
from apps.products.fields import BatchesField
from frame.records.display import as_stored
from frame.records.forms import StepForm


class NumberField(forms.ModelChoiceField):
    """A record by its typed number, as there are too many to list."""

    widget = forms.TextInput
    default_error_messages = {"invalid_choice": _("There is no record with this number.")}

    def to_python(self, value: Any) -> Any:
        return super().to_python(as_stored(value) if isinstance(value, str) else value)


class CaseForm(StepForm):
    """Offers the pick lists' current entries and those that the record has, and knows the product's batches."""

    def prepare(self) -> None:
        for name, field in self.fields.items():
            if name == "area" and self.user and not field.queryset.exists():  # type: ignore[attr-defined]
                field.widget = forms.HiddenInput()  # The site has set none up.
            elif isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
                if field.queryset.model is ListEntry:
                    present = self.initial.get(name)
                    kept = [
                        entry.pk for entry in (present if isinstance(present, list) else [present]) if entry
                    ]
                    field.queryset = field.queryset.filter(Q(is_offered=True) | Q(pk__in=kept))
                    self._read_codes(name, field.queryset)
            elif name == "equipment":
                self.fields[name] = EquipmentField()
            elif isinstance(field, BatchesField):
                product = getattr(self.record, "product", None)
                field.product_code = (
                    product.code if product else self.data.get("product", "").replace("\0", "")
                )

    def _read_codes(self, name: str, entries: Any) -> None:
        """Let a program name an entry by its code, which outlasts a change of label."""
        if isinstance(self.data, QueryDict) and (given := self.data.getlist(name)) and any(given):
            labels = dict(entries.values_list("code", "label"))
            labels |= {label: label for label in labels.values()}
            self.data = self.data.copy()
            self.data.setlist(name, [labels.get(value, value) for value in given])


class OtherProductsForm(CaseForm):
    other_products = forms.BooleanField(
        label=_("Yes, batches of other products are affected"), required=False
    )

    def visible_fields(self) -> list[forms.BoundField]:
        """Show the question only once it has been asked."""
        is_asked = self.has_error("other_products") or self["other_products"].value()
        return [field for field in super().visible_fields() if is_asked or field.name != "other_products"]
