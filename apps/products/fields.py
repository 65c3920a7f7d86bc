"""A form field for naming batches, of which there are too many to list."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch
from apps.products.services.batches import find_batches
from frame.records.refusals import Refused

MAX_BATCHES = 500


class BatchesField(forms.CharField):
    """Cleans to a list of batches. Set `product_code` in the form's `prepare` to settle a shared number."""

    api_schema = {"type": "array", "items": {"type": "string"}, "maxItems": MAX_BATCHES}
    product_code = ""

    def __init__(self, **kwargs: Any) -> None:
        help_text = _(
            "Batch numbers, separated by commas. Where products share a number, write PRODUCT:NUMBER."
        )
        kwargs.setdefault("required", False)
        kwargs.setdefault("help_text", help_text)
        super().__init__(**kwargs)

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(batch.full_number for batch in value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[Batch]:
        names = [name.strip() for name in re.split(r"[,;\n]", super().clean(value)) if name.strip()]
        if len(names) > MAX_BATCHES:
            raise Refused(_("Name at most %(limit)d batches.") % {"limit": MAX_BATCHES})
        return find_batches(names, self.product_code)


class BatchField(forms.CharField):
    """Cleans to one batch, or to None."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("help_text", _("Its number. Where products share a number, write PRODUCT:NUMBER."))
        super().__init__(**kwargs)

    def clean(self, value: Any) -> Batch | None:
        name = super().clean(value)
        return find_batches([name])[0] if name else None
