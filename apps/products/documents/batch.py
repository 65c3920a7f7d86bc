"""How every document of a batch begins."""

from typing import Any

from django.utils.translation import gettext as _

from apps.products.models import Batch
from frame.printing.blocks import (
    Block,
    Noted,
    facts,
)
from frame.records.display import Badge


def subject_of(batch: Batch) -> str:
    return _("%(product)s, batch %(number)s") % {"product": batch.product_name, "number": batch.number}


def batch_facts(batch: Batch, *more: tuple[Any, Any]) -> Block | None:
    specification, unknown = batch.specification, _("Not recorded")
    since = specification and specification.effective_on
    return facts(
        [
            (batch.product.get_kind_display(), Noted(batch.product_name, batch.product.code)),
            (_("Batch number"), batch.number),
            (_("Date of manufacture"), batch.manufactured_on or unknown),
            (_("Expiry date"), batch.expires_on or unknown),
            (
                _("Specification"),
                Noted(specification or _("None"), since and _("effective from %(day)s") % {"day": since}),
            ),
            (
                _("Status"),
                Noted(Badge(batch.get_status_display(), batch.tones[batch.status]), batch.decided_on),
            ),
            (_("First released"), None if batch.released_on == batch.decided_on else batch.released_on),
            (_("Quantity"), batch.quantity),
            (_("History from"), batch.source_system),
            *more,
        ]
    )
